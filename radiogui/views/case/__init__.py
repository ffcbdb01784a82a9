"""Show one patient's workspace, series and status."""

"""Model the viewer's linked position, layouts, display windows and overlays."""

import json


def test_inspect_names_roles_problems_and_skipped_files(run_cli, incomplete_study):
    status, out, err = run_cli("inspect", incomplete_study, "--json")
    listing = json.loads(out)
    t1c, t2 = listing["patients"][0]["studies"][0]["series"]
    assert (status, t1c["number"], t1c["role"], t1c["problems"], t2["role"]) == (
        0,
        3,
        "t1c",
        [],
        "t2",
    )
    assert t2["problems"][0] in err and "notes.txt" in err
    assert listing["skipped"] == [
        {"path": str(incomplete_study / "notes.txt"), "reason": "It is not DICOM or NIfTI."}
    ]
    assert "\x1b" not in run_cli("inspect", incomplete_study)[1]

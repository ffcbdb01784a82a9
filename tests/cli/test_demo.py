from tests.pdf_text import extract_pdf_pages


def test_demo_without_display_writes_report_and_prints_path(run_cli):
    status, out, _ = run_cli("demo")
    assert status == 0
    first = extract_pdf_pages(out.strip())[0]
    for expected in ("Left frontal", "Favours glioblastoma", "ynthetic"):
        assert expected in first

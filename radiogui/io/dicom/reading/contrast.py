"""Read when a series was acquired, and whether a contrast agent had been given by then."""

import struct
from contextlib import suppress

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.series.clock import is_earlier, parse_time_of_day
from radiogui.io.series.contrast_agent import AgentRecord, parse_agent

_DATE_LENGTH = len("YYYYMMDD")


def read_agent(header: DicomHeader) -> AgentRecord:
    """Combine the contrast attributes of ``header``; a denial in any of them prevails."""
    if administered := header.get_ascii(tags.CONTRAST_BOLUS_AGENT_ADMINISTERED):
        return AgentRecord.GIVEN if administered == "YES" else AgentRecord.DENIED
    # The agent is often entered for the whole study, and only the clock tells before from after.
    injection_time_s = parse_time_of_day(header.get_ascii(tags.CONTRAST_BOLUS_START_TIME))
    if is_earlier(read_acquisition_time(header), injection_time_s):
        return AgentRecord.DENIED
    texts = [
        header.get_text(tags.CONTRAST_BOLUS_AGENT),
        header.get_text(tags.CONTRAST_BOLUS_INGREDIENT),
    ]
    texts += list_code_meanings(header, tags.CONTRAST_BOLUS_AGENT_SEQUENCE)
    records = set(map(parse_agent, texts))
    if header.get_number(tags.CONTRAST_BOLUS_VOLUME) > 0:
        records.add(AgentRecord.GIVEN)
    precedence = (AgentRecord.DENIED, AgentRecord.GIVEN, AgentRecord.UNCLEAR)
    return next((record for record in precedence if record in records), AgentRecord.ABSENT)


def read_acquisition_time(header: DicomHeader) -> float:
    """Return seconds since midnight from a classic or enhanced ``header``; 0 if not stated."""
    return parse_time_of_day(
        header.get_ascii(tags.FRAME_ACQUISITION_DATE_TIME)[_DATE_LENGTH:]
        or header.get_ascii(tags.ACQUISITION_TIME)
        or header.get_ascii(tags.ACQUISITION_DATE_TIME)[_DATE_LENGTH:]
    )


def list_code_meanings(header: DicomHeader, sequence_tag: int) -> list[str]:
    """Return each item's CodeMeaning, or else its CodeValue; nothing if the sequence is garbled."""
    with suppress(ValueError, struct.error, RecursionError):
        items = header.get_items(sequence_tag)
        return [
            item.get_ascii(tags.CODE_MEANING) or item.get_ascii(tags.CODE_VALUE) for item in items
        ]
    return []

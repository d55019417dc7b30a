"""Events, paths, crossings and visits: functions of records, with no pixels."""

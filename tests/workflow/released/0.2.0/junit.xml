<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evalspec" tests="3" failures="0" errors="0">
  <testsuite name="Made-up loans" tests="3" failures="0" errors="0" skipped="0">
    <properties>
      <property name="verdict" value="pass" />
      <property name="override" value="floor overridden to 0.5 (the spec says 0.9)" />
    </properties>
    <testcase classname="Made-up loans" name="require recall &gt;= 0.5 [scorecard]">
      <system-out>0.846 [0.578, 0.957], needs &gt;= 0.5</system-out>
    </testcase>
    <testcase classname="Made-up loans" name="warn unless recall &gt;= 0.3 with confidence in each region [scorecard, region = north]">
      <system-out>0.800 [0.376, 0.964], needs &gt;= 0.3</system-out>
    </testcase>
    <testcase classname="Made-up loans" name="warn unless recall &gt;= 0.3 with confidence in each region [scorecard, region = south]">
      <system-out>0.875 [0.529, 0.978], needs &gt;= 0.3</system-out>
    </testcase>
    <system-out>The parameter floor was set to 0.5; the spec says 0.9.
1 of 48 rows (2.1%) were dropped as incomplete.
The accuracy of tree, 72.3%, is no better than the 72.3% of always answering "0".</system-out>
  </testsuite>
</testsuites>

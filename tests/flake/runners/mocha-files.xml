<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Mocha Tests" time="0.028" tests="6" failures="2">
  <testsuite name="Root Suite" timestamp="2026-12-30T00:26:48" tests="2" time="0.000" failures="0">
    <testcase name="top" time="0.000" classname="top">
    </testcase>
    <testcase name="top" time="0.000" classname="top">
    </testcase>
  </testsuite>
  <testsuite name="A" timestamp="2026-12-30T00:26:48" tests="1" file="/app/m/a.js" time="0.000" failures="1">
    <testcase name="A x" time="0.001" classname="x">
      <failure message="bug" type="Error"><![CDATA[Error: bug
    at Context.<anonymous> (m/a.js:1:37)
    at process.processImmediate (node:internal/timers:483:21)]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="in" timestamp="2026-12-30T00:26:48" tests="1" file="/app/m/a.js" time="0.002" failures="0">
    <testcase name="A in y" time="0.000" classname="y">
    </testcase>
  </testsuite>
  <testsuite name="H" timestamp="2026-12-30T00:26:48" tests="1" file="/app/m/a.js" time="0.006" failures="1">
    <testcase name="H z" time="0.001" classname="z">
    </testcase>
    <testcase name="H &quot;after all&quot; hook for &quot;z&quot;" time="0.001" classname="&quot;after all&quot; hook for &quot;z&quot;">
      <failure message="hook" type="Error"><![CDATA[Error: hook
    at Context.<anonymous> (m/a.js:1:143)
    at process.processImmediate (node:internal/timers:483:21)]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="A" timestamp="2026-12-30T00:26:48" tests="1" file="/app/m/b.js" time="0.001" failures="0">
    <testcase name="A x" time="0.000" classname="x">
    </testcase>
  </testsuite>
</testsuites>
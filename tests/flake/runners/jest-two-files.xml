<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="1" errors="0" time="2.42">
  <testsuite name="undefined" errors="0" failures="1" skipped="0" timestamp="2026-12-30T00:20:38" time="1.156" tests="2">
    <testcase classname=" works" name=" works" time="0.015">
      <failure>Error: bug
    at Object.Error (/app/j/a.test.js:1:25)
    at Promise.finally.completed (/app/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (/app/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (/app/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (/app/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (/app/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (/app/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (/app/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (/app/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/app/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/app/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (/app/node_modules/jest-runner/build/index.js:247:16)
    at runTest (/app/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="a x" name="a x" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="b" errors="0" failures="0" skipped="0" timestamp="2026-12-30T00:20:39" time="0.113" tests="2">
    <testcase classname="b x" name="b x" time="0.006">
    </testcase>
    <testcase classname=" works" name=" works" time="0.001">
    </testcase>
  </testsuite>
</testsuites>
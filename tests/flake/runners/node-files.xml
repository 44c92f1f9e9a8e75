<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="n/bad.test.js" time="0.888114" classname="test" file="/app/n/bad.test.js" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<testcase name="empty" time="0.008587" classname="test" file="/app/n/orders/a.test.js"/>
	<testsuite name="orders" time="0.007890" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="ci">
		<testsuite name="create" time="0.001580" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="ci">
			<testcase name="200" time="0.000593" classname="test" file="/app/n/orders/a.test.js"/>
		</testsuite>
	</testsuite>
	<testcase name="empty" time="0.007137" classname="test" file="/app/n/users/a.test.js" failure="bug">
		<failure type="testCodeFailure" message="bug">
[Error [ERR_TEST_FAILURE]: bug] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: bug
      at TestContext.&lt;anonymous> (/app/n/users/a.test.js:2:25)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at startSubtestAfterBootstrap (node:internal/test_runner/harness:385:17)
}
		</failure>
	</testcase>
	<testsuite name="users" time="0.002067" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="ci">
		<testsuite name="create" time="0.001142" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="ci">
			<testcase name="200" time="0.000453" classname="test" file="/app/n/users/a.test.js" failure="bug">
				<failure type="testCodeFailure" message="bug">
Error [ERR_TEST_FAILURE]: bug
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: bug
      at TestContext.&lt;anonymous> (/app/n/users/a.test.js:3:64)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at node:internal/test_runner/test:1769:71
      at node:internal/per_context/primordials:466:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:435:3)
      at node:internal/per_context/primordials:466:9
      at Array.map (&lt;anonymous>)
}
				</failure>
			</testcase>
		</testsuite>
	</testsuite>
	<testsuite name="parent" time="0.006052" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="ci">
		<testcase name="child" time="0.000504" classname="test" file="/app/n/users/a.test.js"/>
	</testsuite>
	<testcase name="later" time="0.000280" classname="test" file="/app/n/users/a.test.js" failure="x">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="x">
[Error [ERR_TEST_FAILURE]: x] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: x
      at TestContext.&lt;anonymous> (/app/n/users/a.test.js:5:37)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Test.postRun (node:internal/test_runner/test:1447:19)
      at Test.run (node:internal/test_runner/test:1372:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:897:7)
}
		</failure>
	</testcase>
	<testsuite name="todos" time="0.000782" disabled="0" errors="0" tests="1" failures="1" skipped="1" hostname="ci">
		<testcase name="later" time="0.000380" classname="test" file="/app/n/users/a.test.js" failure="x">
			<skipped type="todo" message="true"/>
			<failure type="testCodeFailure" message="x">
Error [ERR_TEST_FAILURE]: x
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: x
      at TestContext.&lt;anonymous> (/app/n/users/a.test.js:6:56)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at node:internal/test_runner/test:1769:71
      at node:internal/per_context/primordials:466:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:435:3)
      at node:internal/per_context/primordials:466:9
      at Array.map (&lt;anonymous>)
}
			</failure>
		</testcase>
	</testsuite>
	<!-- tests 9 -->
	<!-- suites 5 -->
	<!-- pass 3 -->
	<!-- fail 4 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 2 -->
	<!-- duration_ms 2424.391771 -->
</testsuites>

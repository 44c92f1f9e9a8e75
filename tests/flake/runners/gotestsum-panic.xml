<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="4" errors="0" time="1.895387">
	<testsuite tests="3" failures="3" time="0.032000" name="ex/p" timestamp="2026-12-30T00:22:44Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="ex/p" name="TestA/sub" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestA/sub&#xA;--- FAIL: TestA/sub (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="ex/p" name="TestA" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestA&#xA;--- FAIL: TestA (0.00s)&#xA;panic: boom [recovered, repanicked]&#xA;&#xA;goroutine 2 [running]:&#xA;testing.tRunner.func1.2({0x550fc0, 0x594680})&#xA;&#x9;/app/go/src/testing/testing.go:1974 +0x232&#xA;testing.tRunner.func1()&#xA;&#x9;/app/go/src/testing/testing.go:1977 +0x349&#xA;panic({0x550fc0?, 0x594680?})&#xA;&#x9;/app/go/src/runtime/panic.go:860 +0x13a&#xA;ex/p.TestA.func1(0x3f0fc040e008?)&#xA;&#x9;/app/p/a_test.go:6 +0x25&#xA;testing.tRunner(0x3f0fc040e008, 0x592f90)&#xA;&#x9;/app/go/src/testing/testing.go:2036 +0xea&#xA;created by testing.(*T).Run in goroutine 22&#xA;&#x9;/app/go/src/testing/testing.go:2101 +0x4c5&#xA;</failure>
		</testcase>
		<testcase classname="ex/p" name="TestPar" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestPar&#xA;=== PAUSE TestPar&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="1" failures="1" time="0.005000" name="ex/q" timestamp="2026-12-30T00:22:44Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="ex/q" name="TestOnce" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestOnce&#xA;    a_test.go:6: panic: not really&#xA;--- FAIL: TestOnce (0.00s)&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>
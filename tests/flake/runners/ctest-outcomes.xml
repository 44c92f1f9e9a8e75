<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="1"
	disabled="1"
	skipped="3"
	hostname=""
	time="0"
	timestamp="2026-12-30T00:20:41"
	>
	<testcase name="ok" classname="ok" time="0.0109097" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="gone" classname="gone" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: ./nope</system-out>
	</testcase>
	<testcase name="skip" classname="skip" time="0.00731617" status="notrun">
		<skipped message="SKIP_RETURN_CODE=1"/>
		<system-out></system-out>
	</testcase>
	<testcase name="off" classname="off" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="setup" classname="setup" time="0.0116791" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="needs" classname="needs" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<system-out>Failed test dependencies: setup</system-out>
	</testcase>
</testsuite>

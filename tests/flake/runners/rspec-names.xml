<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="rspec" tests="4" skipped="1" failures="1" errors="0" time="0.102517" timestamp="2026-12-30T00:20:40+00:00" hostname="ci">
<properties>
<property name="seed" value="49054"/>
</properties>
<testcase classname="spec.a_spec" name="A x" file="./spec/a_spec.rb" time="0.043097"><failure message="
expected: 2
     got: 1

(compared using ==)
" type="RSpec::Expectations::ExpectationNotMetError">Failure/Error: describe(&quot;A&quot;) { it(&quot;x&quot;){expect(1).to eq 2}; it(&quot;x&quot;){}; O=Object.new; subject{O}; it{is_expected.to eq O}; it(&quot;p&quot;){pending; raise &quot;x&quot;} }

  expected: 2
       got: 1

  (compared using ==)
./spec/a_spec.rb:2:in `block (2 levels) in &lt;top (required)&gt;&apos;</failure></testcase>
<testcase classname="spec.a_spec" name="A x" file="./spec/a_spec.rb" time="0.000139"></testcase>
<testcase classname="spec.a_spec" name="A is expected to eq #&lt;Object:0x00007f0035cc34b8&gt;" file="./spec/a_spec.rb" time="0.000210"></testcase>
<testcase classname="spec.a_spec" name="A p" file="./spec/a_spec.rb" time="0.000214"><skipped/></testcase>
</testsuite>

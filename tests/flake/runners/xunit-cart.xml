<?xml version="1.0" encoding="utf-8"?>
<!-- Written after xUnit.net's description of its format, not by the runner. -->
<assemblies timestamp="03/02/2026 10:00:00">
  <assembly name="C:\ci\bin\Shop.dll" test-framework="xUnit.net 2.9.2" run-date="2026-03-02" run-time="10:00:00" total="3" passed="1" failed="1" skipped="1" time="1.5" errors="0">
    <errors />
    <collection total="3" passed="1" failed="1" skipped="1" name="Test collection for Shop.Cart" time="0.2">
      <test name="Shop.Cart.Adds(n: 1.5)" type="Shop.Cart" method="Adds" time="0.125" result="Pass"><traits /></test>
      <test name="Shop.Cart.Rounds" type="Shop.Cart" method="Rounds" time="0.05" result="Fail">
        <failure exception-type="Xunit.Sdk.EqualException">
          <message><![CDATA[Assert.Equal() Failure]]></message>
          <stack-trace><![CDATA[at Shop.Cart.Rounds()]]></stack-trace>
        </failure>
      </test>
      <test name="Shop.Cart.Ships" type="Shop.Cart" method="Ships" time="0" result="Skip"><reason>no carrier</reason></test>
    </collection>
  </assembly>
</assemblies>

<?xml version="1.0" encoding="utf-8" standalone="no"?>
<!--This file represents the results of running a test suite-->
<test-results name="/ci/shop/Shop.dll" total="2" errors="0" failures="1" not-run="1" inconclusive="0" ignored="1" skipped="0" invalid="0" date="2026-12-31" time="11:43:55">
  <environment nunit-version="2.6.4.0" clr-version="4.0.30319.42000" os-version="Unix 7.3.0.793" platform="Unix" cwd="/ci/shop" machine-name="vm" user="root" user-domain="vm" />
  <culture-info current-culture="" current-uiculture="" />
  <test-suite type="Assembly" name="/ci/shop/Shop.dll" executed="True" result="Failure" success="False" time="0.478" asserts="0">
    <results>
      <test-suite type="Namespace" name="Shop" executed="True" result="Failure" success="False" time="0.408" asserts="0">
        <results>
          <test-suite type="TestFixture" name="Cart" executed="True" result="Failure" success="False" time="0.406" asserts="0">
            <results>
              <test-suite type="ParameterizedTest" name="Adds" executed="True" result="Success" success="True" time="0.110" asserts="0">
                <results>
                  <test-case name="Shop.Cart.Adds(1.5d)" executed="True" result="Success" success="True" time="0.081" asserts="0" />
                </results>
              </test-suite>
              <test-case name="Shop.Cart.Rounds" executed="True" result="Failure" success="False" time="0.065" asserts="1">
                <failure>
                  <message><![CDATA[  Expected: 3
  But was:  2
]]></message>
                  <stack-trace><![CDATA[at Shop.Cart.Rounds () [0x00000] in <f68d87585eb847649e431a7a84f2f4a4>:0
at (wrapper managed-to-native) System.Reflection.RuntimeMethodInfo.InternalInvoke(System.Reflection.RuntimeMethodInfo,object,object[],System.Exception&)
at System.Reflection.RuntimeMethodInfo.Invoke (System.Object obj, System.Reflection.BindingFlags invokeAttr, System.Reflection.Binder binder, System.Object[] parameters, System.Globalization.CultureInfo culture) [0x0007c] in <12b418a7818c4ca0893feeaaf67f1e7f>:0
]]></stack-trace>
                </failure>
              </test-case>
              <test-case name="Shop.Cart.Ships" executed="False" result="Ignored">
                <reason>
                  <message><![CDATA[no carrier]]></message>
                </reason>
              </test-case>
            </results>
          </test-suite>
        </results>
      </test-suite>
    </results>
  </test-suite>
</test-results>
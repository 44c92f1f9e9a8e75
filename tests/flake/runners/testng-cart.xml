<?xml version="1.0" encoding="UTF-8"?>
<testng-results total="6" passed="3" failed="1" skipped="2">
  <reporter-output>
  </reporter-output>
  <suite started-at="2026-12-31T11:44:02Z" name="Command line suite" finished-at="2026-12-31T11:44:02Z" duration-ms="157">
    <groups>
    </groups>
    <test started-at="2026-12-31T11:44:02Z" name="Command line test" finished-at="2026-12-31T11:44:02Z" duration-ms="157">
      <class name="shop.CartTest">
        <test-method is-config="true" signature="connect()[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="connect" finished-at="2026-12-31T11:44:02Z" duration-ms="55" status="PASS">
          <reporter-output>
          </reporter-output>
        </test-method> <!-- connect -->
        <test-method signature="adds(int, java.lang.String)[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="adds" data-provider="amounts" finished-at="2026-12-31T11:44:02Z" duration-ms="0" status="PASS">
          <params>
            <param index="0">
              <value>
                <![CDATA[2]]>
              </value>
            </param>
            <param index="1">
              <value is-null="true"/>
            </param>
          </params>
          <reporter-output>
          </reporter-output>
        </test-method> <!-- adds -->
        <test-method signature="adds(int, java.lang.String)[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="adds" data-provider="amounts" finished-at="2026-12-31T11:44:02Z" duration-ms="0" status="PASS">
          <params>
            <param index="0">
              <value>
                <![CDATA[1]]>
              </value>
            </param>
            <param index="1">
              <value>
                <![CDATA[a]]>
              </value>
            </param>
          </params>
          <reporter-output>
          </reporter-output>
        </test-method> <!-- adds -->
        <test-method signature="rounds()[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="rounds" finished-at="2026-12-31T11:44:02Z" duration-ms="13" status="FAIL">
          <exception class="java.lang.AssertionError">
            <message>
              <![CDATA[expected [3] but found [2]]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.AssertionError: expected [3] but found [2]
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.AssertionError -->
          <reporter-output>
          </reporter-output>
        </test-method> <!-- rounds -->
        <test-method signature="ships()[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="ships" finished-at="2026-12-31T11:44:02Z" duration-ms="0" status="SKIP">
          <exception class="org.testng.SkipException">
            <message>
              <![CDATA[no carrier]]>
            </message>
            <full-stacktrace>
              <![CDATA[org.testng.SkipException: no carrier
]]>
            </full-stacktrace>
          </exception> <!-- org.testng.SkipException -->
          <reporter-output>
          </reporter-output>
        </test-method> <!-- ships -->
        <test-method signature="syncs()[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="syncs" finished-at="2026-12-31T11:44:02Z" duration-ms="0" status="PASS">
          <reporter-output>
          </reporter-output>
        </test-method> <!-- syncs -->
        <test-method signature="syncs()[pri:0, instance:shop.CartTest@735b5592]" started-at="2026-12-31T11:44:02Z" name="syncs" finished-at="2026-12-31T11:44:02Z" duration-ms="0" status="SKIP">
          <exception class="java.lang.IllegalStateException">
            <message>
              <![CDATA[timed out]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.IllegalStateException: timed out
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.IllegalStateException -->
          <reporter-output>
          </reporter-output>
        </test-method> <!-- syncs -->
      </class> <!-- shop.CartTest -->
    </test> <!-- Command line test -->
  </suite> <!-- Command line suite -->
</testng-results>

<testsuites id="" name="" tests="5" failures="1" skipped="1" errors="0" time="32.790326">
<testsuite name="cart.spec.js" timestamp="2026-12-31T11:43:19.073Z" hostname="desktop" tests="5" failures="1" skipped="1" time="0.424" errors="0">
<testcase name="totals › adds" classname="cart.spec.js" time="0.039">
</testcase>
<testcase name="totals › rounds" classname="cart.spec.js" time="0.308">
<system-out>
<![CDATA[
[[ATTACHMENT|../js/test-results/cart-totals-rounds-desktop/error-context.md]]

[[ATTACHMENT|../js/test-results/cart-totals-rounds-desktop-retry1/error-context.md]]
]]>
</system-out>
<failure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe">
<![CDATA[  [desktop] › cart.spec.js:4:3 › totals › rounds ───────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 3
    Received: 2

      2 | test.describe("totals", () => {
      3 |   test("adds", () => {});
    > 4 |   test("rounds", () => expect(2).toBe(3));
        |                                  ^
      5 |   test("syncs", () => { if (!test.info().retry) throw new Error("timed out"); });
      6 |   test.skip("ships", () => {});
      7 |   test.fail("is known to be wrong", () => expect(1).toBe(2));
        at /ci/shop/cart.spec.js:4:34

    Error Context: ../test-results/cart-totals-rounds-desktop/error-context.md

    Retry #1 ───────────────────────────────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 3
    Received: 2

      2 | test.describe("totals", () => {
      3 |   test("adds", () => {});
    > 4 |   test("rounds", () => expect(2).toBe(3));
        |                                  ^
      5 |   test("syncs", () => { if (!test.info().retry) throw new Error("timed out"); });
      6 |   test.skip("ships", () => {});
      7 |   test.fail("is known to be wrong", () => expect(1).toBe(2));
        at /ci/shop/cart.spec.js:4:34

    Error Context: ../test-results/cart-totals-rounds-desktop-retry1/error-context.md
]]>
</failure>
</testcase>
<testcase name="totals › syncs" classname="cart.spec.js" time="0.045">
<system-out>
<![CDATA[
[[ATTACHMENT|../js/test-results/cart-totals-syncs-desktop/error-context.md]]
]]>
</system-out>
</testcase>
<testcase name="totals › ships" classname="cart.spec.js">
<properties>
<property name="skip" value="">
</property>
</properties>
<skipped>
</skipped>
</testcase>
<testcase name="totals › is known to be wrong" classname="cart.spec.js" time="0.032">
<properties>
<property name="fail" value="">
</property>
</properties>
<system-out>
<![CDATA[
[[ATTACHMENT|../js/test-results/cart-totals-is-known-to-be-wrong-desktop/error-context.md]]
]]>
</system-out>
</testcase>
</testsuite>
</testsuites>
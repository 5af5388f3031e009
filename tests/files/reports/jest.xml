<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="6" failures="2" errors="1" time="2.372">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-26T11:30:11" time="0.637" tests="6">
    <testcase classname="cart is ok" name="cart is ok" time="0.003">
    </testcase>
    <testcase classname="cart is flaky" name="cart is flaky" time="0.001">
    </testcase>
    <testcase classname="cart is broken" name="cart is broken" time="0.01">
      <failure>Error: expect(received).toBe(expected) // Object.i</failure>
    </testcase>
    <testcase classname="cart later" name="cart later" time="0">
      <skipped/>
    </testcase>
    <testcase classname="cart same" name="cart same" time="0.009">
      <failure>Error: expect(received).toBe(expected) // Object.i</failure>
    </testcase>
    <testcase classname="cart same" name="cart same" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="bad.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="bad.test.js" time="0">
      <error>  ● Test suite failed to run</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="bad.test.js" time="0">
      <failure></failure>
    </testcase>
  </testsuite>
</testsuites>

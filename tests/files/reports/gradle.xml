<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.CartTest" tests="8" skipped="1" failures="5" errors="0" timestamp="2026-12-26T11:37:49.432Z" hostname="vm" time="14.638">
  <properties/>
  <testcase name="broken" classname="shop.CartTest" time="0.131">
    <failure message="java.lang.AssertionError" type="java.lang.AssertionError">java.lang.AssertionError
</failure>
  </testcase>
  <testcase name="ok" classname="shop.CartTest" time="0.0"/>
  <testcase name="flaky" classname="shop.CartTest" time="0.001">
    <failure message="java.lang.AssertionError" type="java.lang.AssertionError">java.lang.AssertionError
</failure>
  </testcase>
  <testcase name="later" classname="shop.CartTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="broken" classname="shop.CartTest" time="0.085">
    <failure message="java.lang.AssertionError" type="java.lang.AssertionError">java.lang.AssertionError
</failure>
  </testcase>
  <testcase name="flaky" classname="shop.CartTest" time="0.001">
    <failure message="java.lang.AssertionError" type="java.lang.AssertionError">java.lang.AssertionError
</failure>
  </testcase>
  <testcase name="broken" classname="shop.CartTest" time="0.129">
    <failure message="java.lang.AssertionError" type="java.lang.AssertionError">java.lang.AssertionError
</failure>
  </testcase>
  <testcase name="flaky" classname="shop.CartTest" time="0.0"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>

<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="12" failures="6" errors="0" time="2.817149">
	<testsuite tests="12" failures="6" skipped="1" time="0.016000" name="shop/cart" timestamp="2026-12-26T11:29:18Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
		<testcase classname="shop/cart" name="TestFlaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFlaky&#xA;--- FAIL: TestFlaky (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestBroken" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestBroken&#xA;--- FAIL: TestBroken (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestTable/a+b_(c)" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTable/a+b_(c)&#xA;=== PAUSE TestTable/a+b_(c)&#xA;=== CONT  TestTable/a+b_(c)&#xA;--- FAIL: TestTable/a+b_(c) (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestTable" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTable&#xA;--- FAIL: TestTable (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestBroken" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestBroken&#xA;--- FAIL: TestBroken (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestBroken" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestBroken&#xA;--- FAIL: TestBroken (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/cart" name="TestLater" time="0.000000">
			<skipped message="=== RUN   TestLater&#xA;    cart_test.go:7: &#xA;--- SKIP: TestLater (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="shop/cart" name="TestOk" time="0.000000"></testcase>
		<testcase classname="shop/cart" name="TestTable/ok" time="0.000000"></testcase>
		<testcase classname="shop/cart" name="TestFlaky" time="0.000000"></testcase>
		<testcase classname="shop/cart" name="TestTable/a+b_(c)" time="0.000000"></testcase>
		<testcase classname="shop/cart" name="TestTable" time="0.000000"></testcase>
	</testsuite>
</testsuites>
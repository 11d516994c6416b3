<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tosa-oracle" tests="3" failures="0" errors="2" skipped="0" time="0.036">
<testsuite name="sh backend.sh {desc}" tests="3" failures="0" errors="2" skipped="0" time="0.036">
<properties><property name="partial" value="the run was interrupted, and 2 of 3 tests were not run"/></properties>
<testcase name="exposed" classname="tosa.GRAPH" time="0.028"/>
<testcase name="suite/elementwise_unary/clz/clz_breaks_max_rank_int" classname="tosa.not_run" time="0.000">
<error message="not run: the run was interrupted"/>
</testcase>
<testcase name="suite/elementwise_unary/clz/clz_int32_plain0" classname="tosa.not_run" time="0.000">
<error message="not run: the run was interrupted"/>
</testcase>
</testsuite>
</testsuites>

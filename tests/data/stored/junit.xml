<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tosa-oracle" tests="3" failures="1" errors="0" skipped="0" time="0.054">
<testsuite name="sh backend.sh {desc}" tests="3" failures="1" errors="0" skipped="0" time="0.054">
<testcase name="exposed" classname="tosa.GRAPH" time="0.022">
<failure message="failed: fail: ABS &#39;size&#39;  [exact]">fail: ABS &#39;size&#39;  [exact]
  1 of 2 elements are wrong; the worst is
  [0] = -3, expected 3: off by 6
tosa-oracle test exposed/desc.json --backend &#39;sh backend.sh {desc}&#39; --timeout 300</failure>
<system-out>done
</system-out>
</testcase>
<testcase name="suite/elementwise_unary/clz/clz_breaks_max_rank_int" classname="tosa.CLZ" time="0.013"/>
<testcase name="suite/elementwise_unary/clz/clz_int32_plain0" classname="tosa.CLZ" time="0.036"/>
</testsuite>
</testsuites>

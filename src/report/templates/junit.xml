{% macro counts() -%}
tests="{{ report.tests.len() + not_run.len() }}" failures="{{ failures }}" errors="{{ not_run.len() }}" skipped="{{ skipped }}" time="{{ report.seconds|fmt("{:.3}") }}"
{%- endmacro -%}

<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tosa-oracle" {{ counts() }}>
<testsuite name="{{ report.implementation }}" {{ counts() }}>
{% if let Some(gap) = report.gap() -%}
<properties><property name="partial" value="{{ gap }}"/></properties>
{% endif -%}

{% for test in report.tests -%}
{% let outcome = test.outcome -%}
<testcase name="{{ test.id.name }}" classname="tosa.{{ test.info.operator }}" time="{{ test.seconds|fmt("{:.3}") }}"
{%- if let Some(element) = Self::element(test) %}>
<{{ element }} message="{% if test.is_known() %}known: {% endif %}{{ outcome.status.name() }}: {{ outcome.reason.lines().next().unwrap_or_default() }}">{{ outcome.reason }}
{{ test.repeat.as_deref().unwrap_or_default() }}</{{ element }}>
{% if !outcome.backend_output.is_empty() -%}
<system-out>{{ outcome.backend_output }}</system-out>
{% endif -%}
</testcase>
{% else -%}
/>
{% endif -%}
{% endfor -%}

{% for (name, reason) in not_run -%}
<testcase name="{{ name }}" classname="tosa.not_run" time="0.000">
<error message="not run: {{ reason }}"/>
</testcase>
{% endfor -%}
</testsuite>
</testsuites>


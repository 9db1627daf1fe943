{# How the step loop calls its kernels. A turn is a phase, after which all threads wait for each other. #}
{% macro survey(blocks) %}
{% for function in ('clear_survey', 'survey') %}
{% for block in blocks if function in block.functions %}
{{ block.namespace }}::{{ function }}(arguments + {{ block.offset }}, now);
{{ 'wait_for_all();' if loop.last }}
{% endfor %}
{% endfor %}
{% endmacro %}

{% macro turn(pieces) %}
{% for piece in pieces %}
if (now.due[{{ piece.block.slot.clock }}]) {{ piece.block.namespace }}::{{ piece.function }}(arguments + {{ piece.block.offset }}, now);
{% endfor %}
wait_for_all();
{% endmacro %}

<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<title>What changed lately</title>
<id>urn:crosspin:changes</id>
<author><name>crosspin</name></author>
<link href="changes.html"/>
<updated>{{ changes[0].time if changes else "1970-01-01T00:00:00Z" }}</updated>
{% for change in changes %}
<entry>
<title>{{ change.package }} {{ change.version }}: {{ change.table.title }}</title>
<id>urn:crosspin:{{ change.id }}</id>
<link href="changes.html#{{ change.id }}"/>
<updated>{{ change.time }}</updated>
<summary>
{%- for loss, places in change.broke.items() %}Fails now: {{ places[-1].title }}{{ ", and " ~ (places | length - 1) ~ " more" if places | length > 1 }} ({{ loss.reason }}). {% endfor %}
{%- if change.mended %}Passes now: {{ change.mended[-1].title }}{{ ", and " ~ (change.mended | length - 1) ~ " more" if change.mended | length > 1 }}.{% endif -%}
</summary>
</entry>
{% endfor %}
</feed>

{# What the workflows share. An expression goes into `env`, and never into a script. #}
{% macro github(expression) %}{{ "${{" }} {{ expression }} {{ "}}" }}{% endmacro %}

{% macro install(ci, extra="") %}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install dembench
{% if ci.source %}
        env:
          SOURCE: "{{ ci.source }}"
        run: python -I -m pip install "dembench{{ extra }} @ $SOURCE"
{%- else %}
        run: |
          echo "::error::Say where dembench is: dembench leaderboard init . --set ci.source=git+https://..."
          exit 1
{%- endif %}
{% endmacro %}

{% macro quoting() %}
          # What follows can quote a submitter, so the runner must not take it for commands.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
{%- endmacro %}

groups:
  - name: steadygate
    rules:
      - alert: SteadygateNodeDown
        expr: up{job="steadygate"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: "Its unshipped records wait in its data folder until it starts again."

      - alert: SteadygateAllNodesDown
        expr: absent(up{job="steadygate"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node answers."
          description: "Agents cannot reach their models."

      - alert: SteadygateCallsAreLost
        expr: sum(rate(steadygate_lost_calls_total[5m])) / sum(rate(steadygate_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are lost in spite of retries."
          description: "steadygate_attempt_failures_total has the causes."

      - alert: SteadygateUpstreamIsFailing
        expr: sum by (upstream) (rate(steadygate_attempt_failures_total{class!="final"}[5m])) / sum by (upstream) (rate(steadygate_attempts_total[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts at {{ $labels.upstream }} fail."
          description: "Retries may still hide it. Add another upstream before they no longer do."

      - alert: SteadygateBreakerIsOpen
        expr: max by (upstream) (steadygate_breaker_open) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The breaker of {{ $labels.upstream }} is open."
          description: "Calls go to the other upstreams first, if there are any."

      - alert: SteadygateAnswersAreSlow
        expr: histogram_quantile(0.95, sum by (le, upstream) (rate(steadygate_first_token_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Answers from {{ $labels.upstream }} take over a minute to begin."
          description: "That includes retries, waits for a budget, and all of an answer that is held until it is complete."

      - alert: SteadygateDatabaseIsUnreachable
        expr: steadygate_database_reachable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Postgres."
          description: "Calls go on, but caps hold only for each node, and changes to keys do not arrive."

      - alert: SteadygateOutboxIsBehind
        expr: min_over_time(steadygate_unshipped_records[5m]) > 5000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} unshipped records."
          description: "Totals and caps lag by that much."

      - alert: SteadygateRecordsAreRefused
        expr: max_over_time(steadygate_refused_records[1m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Postgres refuses records of {{ $labels.instance }}."
          description: "The node's log has the cause. They are tried again by themselves."

      - alert: SteadygateStoreIsUnwritable
        expr: steadygate_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its data folder."
          description: "Records wait in memory, and a restart would lose them. Make room on the volume."

      - alert: SteadygateRecordsWereDropped
        expr: increase(steadygate_dropped_records_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost records."
          description: "Its queue in memory is full, so spend is missing from the totals."

      - alert: SteadygateCallsAreUnpriced
        expr: sum(increase(steadygate_unpriced_calls_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "Some calls have no price."
          description: "`steadygate spend --by model` names the models. Add them under [prices]."

      - alert: SteadygateReloadFailed
        expr: steadygate_last_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration."
          description: "It runs on the old one, and would not start again."

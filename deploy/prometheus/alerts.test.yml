rule_files: [alerts.yml]

tests:
  - name: a flaky upstream that retries hide pages nobody
    interval: 1m
    input_series:
      - {series: 'up{job="steadygate"}', values: 1x20}
      - {series: 'steadygate_calls_total{outcome="ok"}', values: 0+70x20}
      - {series: steadygate_lost_calls_total, values: 0x20}
      - {series: 'steadygate_attempts_total{upstream="a"}', values: 0+100x20}
      - {series: 'steadygate_attempt_failures_total{upstream="a",class="transient"}', values: 0+30x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: a worse one warns before any call is lost, and so does a lost database
    interval: 1m
    input_series:
      - {series: 'up{job="steadygate"}', values: 1x20}
      - {series: 'steadygate_calls_total{outcome="ok"}', values: 0+40x20}
      - {series: 'steadygate_attempts_total{upstream="a"}', values: 0+100x20}
      - {series: 'steadygate_attempt_failures_total{upstream="a",class="transient"}', values: 0+60x20}
      - {series: steadygate_database_reachable, values: 1x10 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SteadygateUpstreamIsFailing"}', value: 1}
          - {labels: '{alertname="SteadygateDatabaseIsUnreachable"}', value: 1}

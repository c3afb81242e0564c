# Each test lists all alerts that fire, so the rest are shown to stay quiet.
rule_files: [../rules/*.yml]
evaluation_interval: 1m
group_eval_order: [sidelight-quality, sidelight-levels, sidelight-health]
tests:
  - name: a proxy and a consumer stop answering
    interval: 1m
    input_series:
      - {series: 'up{job="sidelight", instance="proxy"}', values: 1 1 1 0x8}
      - {series: 'sidelight_role_info{job="sidelight", instance="proxy", role="proxy"}', values: 1 1 1 stale}
      - {series: 'up{job="sidelight", instance="consumer"}', values: 1 1 1 0x8}
    alert_rule_test:
      - {alertname: SidelightProxyDown, eval_time: 3m}
      - {alertname: SidelightTargetDown, eval_time: 7m}
      - alertname: SidelightProxyDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: sidelight, instance: proxy, severity: critical}
            exp_annotations:
              summary: The Sidelight proxy at proxy is down
              description: Calls sent through it fail. Restart it, or point the app at the upstream.
              runbook: docs/runbook.md#sidelightproxydown
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="SidelightProxyDown"}', value: 1}
          - {labels: '{alertname="SidelightTargetDown"}', value: 1}

  - name: a proxy is replaced, and then the last one leaves discovery
    interval: 1m
    input_series:
      - {series: 'sidelight_role_info{job="sidelight", instance="old", role="proxy"}', values: 1 1 stale}
      - {series: 'sidelight_role_info{job="sidelight", instance="new", role="proxy"}', values: _ 1x4 stale}
    alert_rule_test:
      - {alertname: SidelightProxyDown, eval_time: 5m}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="SidelightProxyDown"}', value: 1}]

  - name: two errors of each kind are nothing, and series born with many are seen
    interval: 1m
    input_series:
      - {series: 'sidelight_upstream_responses_total{app="quiet", status="403"}', values: _ 2x16}
      - {series: 'sidelight_upstream_responses_total{app="quiet", status="429"}', values: _ 2x16}
      - {series: 'sidelight_upstream_responses_total{app="quiet", status="5xx"}', values: _ 2x16}
      - {series: 'sidelight_upstream_responses_total{app="busy", status="2xx"}', values: 0+100x16}
      - {series: 'sidelight_upstream_responses_total{app="busy", status="5xx"}', values: 0+1x16}
      - {series: 'sidelight_upstream_responses_total{app="busy", status="403"}', values: _x9 90x7}
      - {series: 'sidelight_upstream_responses_total{app="busy", status="429"}', values: _x9 90x7}
      - {series: 'sidelight_upstream_responses_total{app="busy", status="none"}', values: _x9 90x7}
      - {series: 'sidelight_calls_refused_total{reason="too_large"}', values: _ 1x7 9x7}
    alert_rule_test:
      - {alertname: UpstreamRefusing, eval_time: 8m}
      - {alertname: UpstreamRateLimiting, eval_time: 8m}
      - {alertname: UpstreamFailing, eval_time: 8m}
      - {alertname: ProxyRefusingCalls, eval_time: 8m}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="UpstreamRefusing"}', value: 1}
          - {labels: '{alertname="UpstreamRateLimiting"}', value: 1}
          - {labels: '{alertname="UpstreamFailing"}', value: 1}
          - {labels: '{alertname="ProxyRefusingCalls"}', value: 1}

  - name: reports stop while calls go on
    interval: 1m
    input_series:
      - {series: 'sidelight_calls_sampled_total{app="a"}', values: 0+1x45}
      - {series: 'sidelight_reports_total{app="a"}', values: 0+1x7 7x37}
    alert_rule_test:
      - {alertname: TrafficNotAudited, eval_time: 30m}
    promql_expr_test:
      - expr: *firing
        eval_time: 43m
        exp_samples: &not_audited [{labels: '{alertname="TrafficNotAudited"}', value: 1}]

  - name: no call is ever picked
    interval: 1m
    input_series:
      - {series: 'sidelight_calls_total{app="a", outcome="complete"}', values: 0+100x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: *not_audited}

  - name: the pipeline is well for eight minutes, and then unwell in every way
    interval: 1m
    input_series:
      - {series: 'sidelight_audits_total{audit="grounding", status="passed"}', values: 0+50x8 400x7}
      - {series: 'sidelight_audits_total{audit="grounding", status="failed"}', values: 0+1x8 58+50x7}
      - {series: sidelight_consumer_lag_seconds, values: 0 200 200 10x5 200x7}
      - {series: 'sidelight_dependency_up{name="store"}', values: 1 0 1x6 0x7}
      - {series: 'sidelight_records_dropped_total{reason="queue_full"}', values: _x9 4x7}
      - {series: 'sidelight_dead_letters_total{reason="unreadable"}', values: _x9 1x7}
      - {series: sidelight_budget_limit_requests, values: 20x16}
      - {series: sidelight_budget_used_requests, values: 19x8 20x7}
    alert_rule_test:
      - {alertname: AuditsFailing, eval_time: 8m}
      - {alertname: ConsumerLagging, eval_time: 8m}
      - {alertname: DependencyDown, eval_time: 8m}
      - {alertname: RecordsDropped, eval_time: 8m}
      - {alertname: DeadLetters, eval_time: 8m}
      - {alertname: JudgeBudgetSpent, eval_time: 8m}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AuditsFailing"}', value: 1}
          - {labels: '{alertname="ConsumerLagging"}', value: 1}
          - {labels: '{alertname="DependencyDown"}', value: 1}
          - {labels: '{alertname="RecordsDropped"}', value: 1}
          - {labels: '{alertname="DeadLetters"}', value: 1}
          - {labels: '{alertname="JudgeBudgetSpent"}', value: 1}

  - name: with no judge, there is no budget to spend
    interval: 1m
    input_series:
      - {series: sidelight_budget_limit_requests, values: 0x6}
      - {series: sidelight_budget_used_requests, values: 0x6}
    alert_rule_test:
      - {alertname: JudgeBudgetSpent, eval_time: 6m}

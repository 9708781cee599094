# promtool test rules deploy/rules-test.yaml
# In each case "bad" is seen by two replicas and raises one alert. Everything else stays quiet.
rule_files: [helm/lagtail/files/rules.yaml]

tests:
  - name: behind
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="bad", pod="a"}', values: '900x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="bad", pod="b"}', values: '900x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="near", pod="a"}', values: '599x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="spike", pod="a"}', values: '0x17 900x2'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupBehind"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupBehind", consumergroup="bad"}', value: 1}

  - name: stalled
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="stalled", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="stalled", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="stalled", pod="a"}', values: '0x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="ok", pod="a"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupStalled"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStalled", consumergroup="bad"}', value: 1}

  - name: stopped
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="stopped", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="stopped", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="stopped", pod="a"}', values: '0x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="ok", pod="a"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupStopped"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="bad"}', value: 1}

  - name: losing_data
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="losing_data", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="bad", status="losing_data", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="losing_data", pod="a"}', values: '0x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="fine", status="ok", pod="a"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupLosingData"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupLosingData", consumergroup="bad"}', value: 1}

  - name: lag unknown
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="bad", pod="a"}', values: '2x20'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="bad", pod="b"}', values: '2x20'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="known-to-one", pod="a"}', values: '2x20'}
      - {series: 'kafka_consumergroup_group_unknown_lag_partitions{consumergroup="known-to-one", pod="b"}', values: '0x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupLagUnknown"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupLagUnknown", consumergroup="bad"}', value: 1}

  - name: storm
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="rebalance_storm", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="rebalance_storm", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="standby", finding="idle_members", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="cleared", finding="rebalance_storm", pod="a"}', values: '1x17 stale'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupRebalanceStorm"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupRebalanceStorm", consumergroup="bad"}', value: 1}

  - name: stuck
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="stuck_rebalance", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="stuck_rebalance", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="standby", finding="idle_members", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="cleared", finding="stuck_rebalance", pod="a"}', values: '1x17 stale'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupRebalanceStuck"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupRebalanceStuck", consumergroup="bad"}', value: 1}

  - name: misconfigured
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="mixed_subscriptions", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="mixed_subscriptions", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="standby", finding="idle_members", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="cleared", finding="mixed_subscriptions", pod="a"}', values: '1x17 stale'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupMisconfigured"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupMisconfigured", consumergroup="bad"}', value: 1}

  - name: vanished
    interval: 1m
    input_series:
      - {series: 'lagtail_named_group{consumergroup="bad", pod="a"}', values: '1x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="bad", pod="b"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="bad", pod="a"}', values: '2x5 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="bad", pod="b"}', values: '2x5 stale'}
      - {series: 'lagtail_named_group{consumergroup="redeployed", pod="a"}', values: '1x5 stale'}
      - {series: 'kafka_consumergroup_members{consumergroup="redeployed", pod="b"}', values: '_x6 2x14'}
      - {series: 'kafka_consumergroup_members{consumergroup="deleted-and-never-named", pod="a"}', values: '0x5 stale'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="KafkaGroupVanished"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupVanished", consumergroup="bad"}', value: 1}

  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="lagtail-bad", pod="a"}', values: '0x20'}
      - {series: 'up{job="lagtail-bad", pod="b"}', values: '0x20'}
      - {series: 'up{job="lagtail-half", pod="a"}', values: '0x20'}
      - {series: 'up{job="lagtail-half", pod="b"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="LagtailDown"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LagtailDown", job="lagtail-bad"}', value: 1}

  - name: stale
    interval: 1m
    input_series:
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-bad", broker="1", pod="a"}', values: '0x20'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-bad", broker="1", pod="b"}', values: '0x20'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-bad", broker="2", pod="a"}', values: '0+60x20'}
      - {series: 'lagtail_last_refresh_timestamp_seconds{job="lagtail-fine", broker="1"}', values: '0+60x20'}
      - {series: 'lagtail_up{job="lagtail-cut-off"}', values: '0x20'}
      - {series: 'lagtail_ready{job="lagtail-cut-off"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="LagtailStale"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LagtailStale", job="lagtail-bad"}', value: 1}
          - {labels: '{alertname="LagtailStale", job="lagtail-cut-off"}', value: 1}

  - name: missing shard
    interval: 1m
    input_series:
      - {series: 'lagtail_shards{job="lagtail-bad", shard="0", pod="a"}', values: '2x20'}
      - {series: 'lagtail_shards{job="lagtail-bad", shard="0", pod="b"}', values: '2x20'}
      - {series: 'lagtail_shards{job="lagtail-fine", shard="0"}', values: '2x20'}
      - {series: 'lagtail_shards{job="lagtail-fine", shard="1"}', values: '2x20'}
    promql_expr_test:
      - expr: count by (alertname, job, consumergroup) (ALERTS{alertstate="firing", alertname="LagtailShardMissing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LagtailShardMissing", job="lagtail-bad"}', value: 1}

  - name: no target at all
    alert_rule_test:
      - alertname: LagtailDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No lagtail can be scraped., runbook_url: "docs/runbook.md#lagtaildown"}

  - name: recorded figures are not doubled
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_group_lag{consumergroup="bad", pod="a"}', values: '400x20'}
      - {series: 'kafka_consumergroup_group_lag{consumergroup="bad", pod="b"}', values: '400x20'}
      - {series: 'kafka_consumergroup_rebalances_total{consumergroup="bad", pod="a"}', values: '0+1x20'}
      - {series: 'kafka_consumergroup_rebalances_total{consumergroup="bad", pod="b"}', values: '0+1x20'}
    promql_expr_test:
      - expr: sum(consumergroup:kafka_consumergroup_lag:max)
        eval_time: 20m
        exp_samples: [{value: 400}]
      - expr: round(sum(consumergroup:kafka_consumergroup_rebalances:increase15m))
        eval_time: 20m
        exp_samples: [{value: 15}]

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
      - {series: 'lagtail_serving{job="lagtail-cut-off", shard="0"}', values: '1x20'}
      - {series: 'lagtail_serving{job="lagtail-cut-off", shard="1"}', values: '0x20'}
      - {series: 'lagtail_serving{job="lagtail-fine", pod="a"}', values: '0x20'}
      - {series: 'lagtail_serving{job="lagtail-fine", pod="b"}', values: '1x20'}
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

  - name: offsets that are skipped or wrong
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_skipped_offsets_total{consumergroup="reset", how="reset"}', values: '0x10 5000x9'}
      - {series: 'kafka_consumergroup_skipped_offsets_total{consumergroup="expired", how="retention"}', values: '0x10 70x9'}
      - {series: 'kafka_consumergroup_skipped_offsets_total{consumergroup="long-ago", how="reset"}', values: '5000x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="migrated", finding="commit_past_end"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="silent", finding="never_committed"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="one-short", finding="off_by_one_commits"}', values: '1x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupSkippedOffsets", consumergroup="reset"}', value: 1}
          - {labels: '{alertname="KafkaGroupLosingData", consumergroup="expired"}', value: 1}
          - {labels: '{alertname="KafkaGroupCommitPastEnd", consumergroup="migrated"}', value: 1}
          - {labels: '{alertname="KafkaGroupNeverCommitted", consumergroup="silent"}', value: 1}

  - name: warnings that come before the harm
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_finding{consumergroup="old", finding="retention_risk"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="dead", finding="offsets_expiring"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="heavy", finding="near_poll_limit"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="chatty", finding="commit_flood"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="skewed", finding="hot_partition"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="slow", finding="near_poll_limit"}', values: '1x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="slow", status="falling_behind"}', values: '1x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="slow"}', values: '400x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupRetentionRisk", consumergroup="old"}', value: 1}
          - {labels: '{alertname="KafkaGroupOffsetsExpiring", consumergroup="dead"}', value: 1}
          - {labels: '{alertname="KafkaGroupNearPollLimit", consumergroup="heavy"}', value: 1}
          - {labels: '{alertname="KafkaGroupCommitFlood", consumergroup="chatty"}', value: 1}
          - {labels: '{alertname="KafkaGroupBehind", consumergroup="slow"}', value: 1}

  - name: one incident raises one alert
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="dead"}', values: '900x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="dead", status="stopped"}', values: '1x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="slow"}', values: '200x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="slow", status="falling_behind"}', values: '1x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="slipping"}', values: '100x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="slipping", status="falling_behind"}', values: '1x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="dead"}', value: 1}
          - {labels: '{alertname="KafkaGroupBehind", consumergroup="slow"}', value: 1}

  - name: policies
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="strict"}', values: '130x20'}
      - {series: 'kafka_consumergroup_lag_objective_seconds{consumergroup="strict"}', values: '120x20'}
      - {series: 'kafka_consumergroup_labels{consumergroup="strict", squad="payments", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_labels{consumergroup="strict", squad="payments", pod="b"}', values: '1x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="lax"}', values: '900x20'}
      - {series: 'kafka_consumergroup_lag_objective_seconds{consumergroup="lax"}', values: '3600x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{consumergroup="job"}', values: '900x20'}
      - {series: 'kafka_consumergroup_quiet_for_seconds{consumergroup="job"}', values: '1185x20'}
      - {series: 'kafka_consumergroup_status{consumergroup="muted", status="stopped"}', values: '1x20'}
      - {series: 'kafka_consumergroup_muted{consumergroup="muted"}', values: '1x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupBehind", consumergroup="strict", squad="payments"}', value: 1}

  - name: a restart resolves nothing
    interval: 1m
    input_series:
      - {series: 'lagtail_ready', values: '1x9 stale 1x19'}
      - {series: 'process_start_time_seconds', values: '-9000x9 stale 650x19'}
      - {series: 'kafka_consumergroup_coordinator{consumergroup="dead"}', values: '1x9 stale 1x19'}
      - {series: 'kafka_consumergroup_labels{consumergroup="dead", team="search"}', values: '1x9 stale 1x19'}
      - {series: 'kafka_consumergroup_status{consumergroup="dead", status="stopped"}', values: '1x9 stale _x3 1x16'}
      - {series: 'kafka_consumergroup_coordinator{consumergroup="stormy"}', values: '1x9 stale 1x19'}
      - {series: 'kafka_consumergroup_finding{consumergroup="stormy", finding="rebalance_storm"}', values: '1x9 stale'}
      - {series: 'kafka_consumergroup_coordinator{consumergroup="deleted"}', values: '1x2 stale'}
      - {series: 'kafka_consumergroup_status{consumergroup="deleted", status="stopped"}', values: '1x2 stale'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="dead", team="search"}', value: 1}
          - {labels: '{alertname="KafkaGroupRebalanceStorm", consumergroup="stormy"}', value: 1}
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="dead", team="search"}', value: 1}
          - {labels: '{alertname="KafkaGroupRebalanceStorm", consumergroup="stormy"}', value: 1}
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="dead", team="search"}', value: 1}
          - {labels: '{alertname="KafkaGroupRebalanceStorm", consumergroup="stormy"}', value: 1}
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", consumergroup="dead", team="search"}', value: 1}

  - name: a polled group without members has not vanished
    interval: 1m
    input_series:
      - {series: 'lagtail_named_group{consumergroup="streams"}', values: '1x20'}
      - {series: 'kafka_consumergroup_coordinator{consumergroup="streams"}', values: '1x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples: []

  - name: the instance for one of two clusters dies
    interval: 1m
    input_series:
      - {series: 'up{job="lagtail", pod="a"}', values: '1x20'}
      - {series: 'up{job="lagtail", pod="b"}', values: '1x5 0x14'}
      - {series: 'lagtail_serving{job="lagtail", kafka_labels="site=east", pod="a"}', values: '1x20'}
      - {series: 'lagtail_serving{job="lagtail", kafka_labels="site=west", pod="b"}', values: '1x5 stale'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LagtailDown", job="lagtail", kafka_labels="site=west"}', value: 1}

  - name: redeliveries that go on
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_finding{consumergroup="bad", finding="redelivered_records", pod="a"}', values: '1x20'}
      - {series: 'kafka_consumergroup_finding{consumergroup="once", finding="redelivered_records", pod="a"}', values: '_x14 1x6'}
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing", consumergroup!=""})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupRedeliveries", consumergroup="bad"}', value: 1}

  - name: one process with several clusters
    interval: 1m
    input_series:
      - {series: 'up{job="lagtail"}', values: '1x20'}
      - {series: 'lagtail_serving{job="lagtail", cluster="east"}', values: '1x20'}
      - {series: 'lagtail_serving{job="lagtail", cluster="west"}', values: '1x20'}
      - {series: 'lagtail_serving{job="lagtail", cluster="down"}', values: '0x20'}
      - {series: 'lagtail_zookeeper_up{job="lagtail", cluster="east"}', values: '0x20'}
      - {series: 'lagtail_zookeeper_up{job="lagtail", cluster="west"}', values: '1x20'}
      - {series: 'lagtail_named_group{job="lagtail", cluster="west", consumergroup="twin"}', values: '1x20'}
      - {series: 'lagtail_named_group{job="lagtail", cluster="down", consumergroup="twin"}', values: '1x20'}
      - {series: 'kafka_consumergroup_members{job="lagtail", cluster="west", consumergroup="twin"}', values: '1x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{job="lagtail", cluster="east", consumergroup="twin"}', values: '0x20'}
      - {series: 'kafka_consumergroup_group_lag_seconds{job="lagtail", cluster="west", consumergroup="twin"}', values: '900x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupBehind", cluster="west", consumergroup="twin"}', value: 1}
          - {labels: '{alertname="KafkaGroupVanished", cluster="down", consumergroup="twin"}', value: 1}
          - {labels: '{alertname="LagtailStale", cluster="down"}', value: 1}
          - {labels: '{alertname="LagtailZooKeeperDown", cluster="east"}', value: 1}

  - name: only the groups of a cluster that is not ready count as restarting
    interval: 1m
    input_series:
      - {series: 'lagtail_ready{instance="a", cluster="east"}', values: '1x5'}
      - {series: 'lagtail_ready{instance="a", cluster="west"}', values: '0x5'}
      - {series: 'lagtail_ready{instance="b"}', values: '1x5'}
      - {series: 'kafka_consumergroup_coordinator{instance="a", cluster="east", consumergroup="twin"}', values: '1x5'}
      - {series: 'kafka_consumergroup_members{instance="a", cluster="west", consumergroup="twin"}', values: '1x5'}
      - {series: 'kafka_consumergroup_coordinator{instance="b", cluster="labelled", consumergroup="twin"}', values: '1x5'}
    promql_expr_test:
      - expr: count by (cluster) (consumergroup:lagtail_restarting:info)
        eval_time: 5m
        exp_samples:
          - {labels: '{cluster="west"}', value: 1}

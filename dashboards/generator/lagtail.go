package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func itself() *dashboard.DashboardBuilder {
	const job = "{" + install + "}"
	each := func(query string) line { return line{query, "{{instance}} {{cluster}}"} }
	rate := func(name string) string { return "rate(" + name + job + "[$__rate_interval])" }
	return board("lagtail-self", "lagtail", "Whether lagtail's figures can be trusted, and what they cost.").
		WithPanel(figure("Firing alerts", "The alerts about lagtail itself.", "none", 1,
			`max by (alertname) (ALERTS{alertname=~"Lagtail.*", alertstate="firing", `+install+`}) or on () `+
				`label_replace(0 * max(lagtail_up`+job+`), "alertname", "none", "", "")`).
			TextMode(common.BigValueTextModeName).Span(24).Height(3)).
		WithPanel(figure("Instances in trouble", "Not ready, or getting no answer from Kafka. Each of an instance's clusters counts.", "none", 1,
			"sum(1 - lagtail_up"+job+" * lagtail_ready"+job+")")).
		WithPanel(figure("Oldest sample", "Time since the slowest broker gave its end offsets.", "s", 120,
			"max(time() - lagtail_last_refresh_timestamp_seconds"+job+")")).
		WithPanel(figure("Groups over the limit", "Left out because of --group.limit.", "none", 1, "max(lagtail_groups_over_limit"+job+")")).
		WithPanel(figure("Missing rights", "Rights on topics that Kafka refuses. lagtail check names them.", "none", 1,
			"count(max by (cluster, operation, topic) (lagtail_missing_right"+job+")) or 0 * max(lagtail_up"+job+")")).
		WithPanel(graph("Offsets partitions by source", "A polled partition gives lag and no rebalances.", "none",
			line{"lagtail_offsets_partitions" + job, "{{source}} {{instance}} {{cluster}}"})).
		WithPanel(graph("Tail lag", "Offsets of the log that are not yet applied.", "short", each("sum by (cluster, instance) (lagtail_tail_lag"+job+")"))).
		WithPanel(graph("Records", "Read from the log, and skipped as unknown or broken.", "cps",
			line{"sum by (cluster, instance) (" + rate("lagtail_records_total") + ")", "read {{instance}} {{cluster}}"},
			line{"sum by (cluster, instance) (" + rate("lagtail_records_skipped_total") + ")", "skipped {{instance}} {{cluster}}"})).
		WithPanel(graph("Scrape duration", "As Prometheus measures it.", "s", each("scrape_duration_seconds"+job))).
		WithPanel(graph("Probe requests", "Made to time lag.", "reqps", line{rate("lagtail_probe_requests_total"), "{{kind}} {{instance}} {{cluster}}"})).
		WithPanel(graph("Offsets waiting to be timed", "If this stays high, raise --lag.probe-budget.", "short", each("lagtail_probes_pending"+job))).
		WithPanel(graph("Memory", "Resident size.", "bytes", each("process_resident_memory_bytes"+job))).
		WithPanel(graph("CPU", "Share of one core.", "percentunit", each(rate("process_cpu_seconds_total"))))
}

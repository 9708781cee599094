package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Every query takes a maximum over replicas before it sums, so that two of them double nothing.

func series(name string) string {
	return fmt.Sprintf(`kafka_consumergroup_%s{%s}`, name, scope)
}

// everyGroup has a series for each group. One in ZooKeeper may have no coordinator, and a polled one no members.
const everyGroup = `{__name__=~"kafka_consumergroup_(coordinator|members)", ` + scope + `}`

// groupLag is "lag" or "lag_seconds" for a whole group. Under --metrics.compat=kafka-lag-exporter it has another name.
func groupLag(name, more string) string {
	return fmt.Sprintf(`{__name__=~"kafka_consumergroup_(group|total)_%s", member_host="", %s%s}`, name, scope, more)
}

// chosen keeps the groups whose label has the chosen value. A group without labels has only the other two.
func chosen(query string) string {
	return "(" + query + `) and on (cluster, consumergroup) ` +
		`{__name__=~"kafka_consumergroup_(labels|coordinator|members)", ` + scope + `, $label=~"$value"}`
}

func textBox(name, label, initial string) *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder(name).Label(label).DefaultValue(dashboard.StringOrMap{String: &initial})
}

// problems has one series for each bad status and each finding. `more` holds further label matchers.
func problems(more string) string {
	return fmt.Sprintf(`max by (cluster, consumergroup, problem) (`+
		`label_replace(kafka_consumergroup_status{%[1]s, status!="ok"} == 1, "problem", "$1", "status", "(.*)") or `+
		`label_replace(kafka_consumergroup_finding{%[1]s}, "problem", "$1", "finding", "(.*)"))`, scope+more)
}

func allGroups() *dashboard.DashboardBuilder {
	perGroup := func(query string) string { return fmt.Sprintf("max by (cluster, consumergroup) (%s)", chosen(query)) }
	count := fmt.Sprintf("count(%s)", perGroup(everyGroup))
	behind := perGroup(groupLag("lag_seconds", ""))
	commits := perGroup("rate(" + series("commits_total") + "[$__rate_interval])")
	rebalances := func(period string) string {
		return "round(" + perGroup("increase("+series("rebalances_total")+"["+period+"])") + ")"
	}
	worst := func(query string) line { return line{"topk(10, " + query + ")", "{{consumergroup}} {{cluster}}"} }
	return board("lagtail-groups", "Kafka consumer groups", "Which groups need attention now.").
		WithVariable(anyOf(clusterVariable("kafka_consumergroup_info")).AllValue(".*")).
		WithVariable(textBox("label", "Policy label", "team")).
		WithVariable(textBox("value", "matches", ".*")).
		WithPanel(figure("Groups", "Groups that lagtail serves.", "none", 0, count)).
		WithPanel(figure("Groups needing attention", "Groups with a bad status or a finding.", "none", 1,
			fmt.Sprintf("count(%s) or 0 * %s", perGroup(problems("")), count))).
		WithPanel(figure("Longest delay", "Age of the oldest unread record of any group.", "s", 600, "max("+behind+")")).
		WithPanel(figure("Rebalances", "Over all groups, in the chosen time range.", "none", 0, "sum("+rebalances("$__range")+")")).
		WithPanel(groupTable("Needs attention", "Each bad status and finding. lagtail's own page has the evidence.", "none", "",
			chosen(problems(""))).NoValue("Nothing")).
		WithPanel(groupTable("Furthest behind", "The 50 groups with the oldest unread records.", "s", "behind",
			"sort_desc(topk(50, "+behind+"))")).
		WithPanel(graph("Seconds behind", "The ten groups that are furthest behind at each moment.", "s", worst(behind))).
		WithPanel(graph("Offsets behind", "The ten groups with the most lag at each moment.", "short",
			worst(perGroup(groupLag("lag", ""))))).
		WithPanel(graph("Rebalances in five minutes", "The ten groups that rebalance most.", "none", worst(rebalances("5m"))).Span(24)).
		WithPanel(graph("Commits by offsets partition", "A partition far above the rest overloads the broker that leads it.", "ops",
			line{fmt.Sprintf("sum by (cluster, offsets_partition) (%s * on (cluster, consumergroup) group_right "+
				"max by (cluster, consumergroup, offsets_partition) (%s))",
				commits, series("info")), "{{offsets_partition}} {{cluster}}"})).
		WithPanel(graph("Commits by group", "The ten groups that commit most.", "ops", worst(commits))).
		WithPanel(groupTable("Labels", "What the policies say of each group.", "none", "",
			"max without (instance, pod) ("+chosen(series("labels"))+")").Span(24).NoValue("None"))
}

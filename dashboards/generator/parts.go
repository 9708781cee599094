package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

var source = common.DataSourceRef{Type: cog.ToPtr("prometheus"), Uid: cog.ToPtr("${datasource}")}

// A query and the legend of its series.
type line struct{ query, legend string }

func board(uid, title, description string) *dashboard.DashboardBuilder {
	links := dashboard.NewDashboardLinkBuilder("lagtail").Type(dashboard.DashboardLinkTypeDashboards).
		Tags([]string{"lagtail"}).IncludeVars(true).KeepTime(true)
	return dashboard.NewDashboardBuilder(title).Uid(uid).Description(description).Tags([]string{"lagtail"}).
		Refresh("30s").Time("now-1h", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair).Link(links).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(anyOf(variable("job", "Job", "label_values(lagtail_build_info, job)"))).
		WithVariable(anyOf(variable("namespace", "Namespace", `label_values(lagtail_build_info{job=~"$job"}, namespace)`)).AllValue(".*"))
}

// anyOf lets several values be chosen, and starts with all.
func anyOf(single *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	return single.Multi(true).IncludeAll(true).Current(dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: cog.ToPtr("All")},
		Value: dashboard.StringOrArrayOfString{String: cog.ToPtr("$__all")},
	})
}

// install and scope match what is chosen. Without its label a variable is empty, which matches too.
const install = `job=~"$job", namespace=~"$namespace"`
const scope = install + `, cluster=~"$cluster"`

// identity is the labels that tell one group from another.
const identity = "namespace, cluster, consumergroup"

func clusterVariable() *dashboard.QueryVariableBuilder {
	return variable("cluster", "Cluster", "label_values(kafka_consumergroup_info{"+install+"}, cluster)")
}

func variable(name, label, query string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(source).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

func target(of line) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(source).RefId("A").Expr(of.query).LegendFormat(of.legend)
}

// figure shows one number, which turns red from `alarming` unless that is 0.
func figure(title, description, unit string, alarming float64, query string) *stat.PanelBuilder {
	steps := []dashboard.Threshold{{Color: "text"}}
	if alarming > 0 {
		steps = []dashboard.Threshold{{Color: "green"}, {Color: "red", Value: &alarming}}
	}
	return stat.NewPanelBuilder().Title(title).Description(description).Unit(unit).Datasource(source).Span(6).Height(4).
		NoValue("unknown").ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)).
		WithTarget(target(line{query, "__auto"}).Instant())
}

func graph(title, description, unit string, lines ...line) *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Unit(unit).Datasource(source).
		Span(12).Height(8).Min(0).FillOpacity(8).ShowPoints(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	for index, each := range lines {
		panel.WithTarget(target(each).RefId(string(rune('A' + index))).Range())
	}
	return panel
}

// groupTable links each group to its own dashboard. An empty `valueName` hides the value.
func groupTable(title, description, unit, valueName, query string) *table.PanelBuilder {
	link := map[string]any{
		"title": "Open this group",
		"url": "/d/lagtail-group?var-group=${__value.raw:percentencode}&var-cluster=${__data.fields.cluster}&" +
			"var-namespace=${__data.fields.namespace}&${datasource:queryparam}&${job:queryparam}&${__url_time_range}",
	}
	columns := map[string]any{
		"excludeByName": map[string]bool{"Time": true, "Value": valueName == ""},
		"renameByName":  map[string]string{"Value": valueName},
	}
	return table.NewPanelBuilder().Title(title).Description(description).Unit(unit).Datasource(source).Span(12).Height(8).
		WithTarget(target(line{query, "__auto"}).Instant().Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: columns}).
		OverrideByName("consumergroup", []dashboard.DynamicConfigValue{{Id: "links", Value: []any{link}}})
}

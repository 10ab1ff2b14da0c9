package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Configure applies a new configuration. A histogram whose buckets change starts again from zero.
func (m *Metrics) Configure(config Config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, family := range Families() {
		if family.Type != dto.MetricType_HISTOGRAM || slices.Equal(m.config.bounds(family), config.bounds(family)) {
			continue
		}
		delete(m.tables, family)
	}
	for _, group := range groups {
		if !slices.Equal(m.config.bounds(group.duration), config.bounds(group.duration)) {
			m.resetResults()
		}
	}
	m.config = config
}

func (m *Metrics) resetResults() {
	m.results, m.resultSeries = map[Occasion]map[*resultKey]*sample{}, 0
}

// Registry is controller-runtime's registry, with our metrics added to what it gathers.
type Registry struct {
	ctrlmetrics.RegistererGatherer
	metrics *Metrics
}

// Beside returns a registry that gathers these metrics as well.
func (m *Metrics) Beside(registry ctrlmetrics.RegistererGatherer) Registry {
	return Registry{registry, m}
}

// Gather implements prometheus.Gatherer.
func (r Registry) Gather() ([]*dto.MetricFamily, error) {
	gathered, err := r.RegistererGatherer.Gather()
	s := r.metrics.scrape()
	s.addControllers(gathered)
	gathered = append(gathered, s.families()...)
	slices.SortFunc(gathered, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
	return gathered, err
}

// scrape copies every series. Requests wait while it holds the lock, so it formats nothing meanwhile.
func (m *Metrics) scrape() *scrape {
	m.mu.Lock()
	s := &scrape{config: m.config, series: map[*Family]map[string]*series{}}
	rows, results := m.copyTables(), m.copyResults()
	policies, probes := m.policies, m.probes
	m.resetIfDue()
	m.mu.Unlock()

	for _, row := range rows {
		s.add(row.family, row.labels[:len(row.family.Labels)], &row.sample)
	}
	for _, r := range results {
		families, labels := r.key.series.families, r.key.series.rule.labels(r.occasion, r.key.verdict)
		s.add(families.duration, labels[:len(families.duration.Labels)], &r.sample)
		s.add(families.results, labels[:len(families.results.Labels)], &sample{value: float64(r.sample.count)})
	}
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			s.add(ruleInfo, policy.labels(rule.Name, rule.Type, strconv.FormatBool(policy.Ready)), &sample{value: 1})
		}
	}
	for _, p := range probes {
		p.read(func(value float64, labels ...string) { s.add(p.family, labels, &sample{value: value}) })
	}
	return s
}

type tableRow struct {
	family *Family
	labels labelValues
	sample sample
}

func (m *Metrics) copyTables() []tableRow {
	var rows []tableRow
	for family, table := range m.tables {
		for labels, s := range table {
			rows = append(rows, tableRow{family, labels, s.clone()})
		}
	}
	return rows
}

type resultRow struct {
	occasion *Occasion
	key      *resultKey
	sample   sample
}

func (m *Metrics) copyResults() []resultRow {
	rows := make([]resultRow, 0, m.resultSeries)
	for occasion, samples := range m.results {
		for key, s := range samples {
			rows = append(rows, resultRow{&occasion, key, s.clone()})
		}
	}
	return rows
}

// resetIfDue runs just after a scrape has copied the counts, so that a reset loses none.
func (m *Metrics) resetIfDue() {
	if m.config.refreshInterval <= 0 || time.Since(m.lastReset) < m.config.refreshInterval {
		return
	}
	m.lastReset = time.Now()
	maps.DeleteFunc(m.tables, func(family *Family, _ table) bool { return family.Type != dto.MetricType_GAUGE })
	m.resetResults()
}

// addControllers repeats controller-runtime's counters under Kyverno's names.
func (s *scrape) addControllers(gathered []*dto.MetricFamily) {
	names := map[string]*Family{
		"controller_runtime_reconcile_total":                 reconciles,
		"controller_runtime_reconcile_errors_total":          requeues,
		"controller_runtime_terminal_reconcile_errors_total": giveUps,
	}
	for _, original := range gathered {
		family := names[original.GetName()]
		if family == nil {
			continue
		}
		for _, metric := range original.GetMetric() {
			for _, label := range metric.GetLabel() {
				if label.GetName() == "controller" {
					s.add(family, []string{label.GetValue()}, &sample{value: metric.GetCounter().GetValue()})
				}
			}
		}
	}
}

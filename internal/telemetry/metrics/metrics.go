// Package metrics counts what the manager does, for Prometheus.
//
// Recording is a map lookup and an addition, and allocates only for a new series. The kyverno-metrics ConfigMap is
// applied when the metrics are scraped. Every method is safe for concurrent use, and the methods that record do
// nothing on a nil *Metrics.
package metrics

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Metrics holds every series of one manager.
type Metrics struct {
	mu        sync.Mutex
	config    Config
	lastReset time.Time
	lastScan  time.Time
	tables    map[*Family]table
	// probes report what is read from elsewhere at each scrape. Their values add to those of the tables.
	probes []probe

	policies     map[string]LoadedPolicy // by UID; replaced, never modified
	rules        map[Rule]*RuleSeries
	results      map[Occasion]map[*resultKey]*sample
	resultSeries int
}

type probe struct {
	family *Family
	read   func(report func(value float64, labels ...string))
}

// New returns Metrics with the default configuration.
func New(version string) *Metrics {
	m := &Metrics{
		config: DefaultConfig(), lastReset: time.Now(), tables: map[*Family]table{}, rules: map[Rule]*RuleSeries{},
	}
	m.resetResults()
	m.watch(info, func(report func(float64, ...string)) { report(1, version) })
	m.watch(eventsDropped, func(report func(float64, ...string)) { report(0) })
	return m
}

// SetRoles says which roles this replica has.
func (m *Metrics) SetRoles(roles []string) {
	m.watch(roleInfo, func(report func(float64, ...string)) {
		for _, role := range slices.Compact(slices.Sorted(slices.Values(roles))) {
			report(1, role)
		}
	})
}

// The values of request_webhook.
const (
	MutatingWebhook   = "MutatingWebhookConfiguration"
	ValidatingWebhook = "ValidatingWebhookConfiguration"
)

// Review is one answered admission request.
type Review struct {
	// Webhook is MutatingWebhook or ValidatingWebhook.
	Webhook string
	// Path is the URL path that was called.
	Path            string
	Kind, Namespace string
	// Operation is spelt as in the request, such as CREATE.
	Operation string
	Allowed   bool
	Duration  time.Duration
}

// Reviewed counts an admission request.
func (m *Metrics) Reviewed(r *Review) {
	if m == nil {
		return
	}
	seconds := r.Duration.Seconds()
	labels := labelValues{r.Kind, r.Namespace, operationLabel(r.Operation), strconv.FormatBool(r.Allowed), r.Webhook}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sample(admissionDuration, labels).observe(seconds, m.config.bounds(admissionDuration))
	m.sample(httpDuration, labelValues{"POST", r.Path}).observe(seconds, m.config.bounds(httpDuration))
}

// operationLabel is strings.ToLower without the allocation.
func operationLabel(operation string) string {
	switch operation {
	case "CREATE":
		return "create"
	case "UPDATE":
		return "update"
	case "DELETE":
		return "delete"
	case "CONNECT":
		return "connect"
	}
	return ""
}

// Deletion is an attempt by a cleanup or deleting policy to delete an object.
type Deletion struct {
	// Group is the word in the names of the metrics of the policy's kind: cleanup or deleting.
	Group                                   string
	PolicyKind, PolicyNamespace, PolicyName string
	Kind, Plural, Namespace                 string
	Propagation                             string
}

// CleanedUp counts a deletion, or its failure if err is not nil.
func (m *Metrics) CleanedUp(d Deletion, err error) {
	family, failures, resource := cleanupDeletions, cleanupErrors, d.Kind
	if d.Group == "deleting" {
		family, failures, resource = deletingDeletions, deletingErrors, d.Plural
	}
	if err != nil {
		family = failures
	}
	m.count(family, labelValues{d.PolicyKind, d.PolicyNamespace, d.PolicyName, resource, d.Namespace, d.Propagation})
}

// Expired counts a deletion for a TTL label, or its failure if err is not nil.
func (m *Metrics) Expired(resource schema.GroupVersionResource, namespace string, err error) {
	family := ttlDeletions
	if err != nil {
		family = ttlErrors
	}
	m.count(family, labelValues{resource.Group, resource.Version, resource.Resource, namespace})
}

// CacheLookup counts a hit or a miss of a named cache.
func (m *Metrics) CacheLookup(cache string, hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	m.count(cacheLookups, labelValues{cache, result})
}

// ResultsReused counts the resources whose results a scan could reuse, and those that it had to judge again.
func (m *Metrics) ResultsReused(reused, judged int) {
	m.update(cacheLookups, labelValues{"scan_results", "hit"}, func(s *sample) { s.value += float64(reused) })
	m.update(cacheLookups, labelValues{"scan_results", "miss"}, func(s *sample) { s.value += float64(judged) })
}

// Dropped counts an item that a named queue had no room for, or failed to store.
func (m *Metrics) Dropped(queue string) { m.count(queueDrops, labelValues{queue}) }

// EventDropped counts an event that could not be written.
func (m *Metrics) EventDropped() { m.count(eventsDropped, labelValues{}) }

// ReportWritten counts the creation, update or deletion of a policy report.
func (m *Metrics) ReportWritten(operation string) { m.count(reportWrites, labelValues{operation}) }

// Scanned counts a resource that a background scan evaluated.
func (m *Metrics) Scanned(kind string) { m.count(scannedResources, labelValues{kind}) }

// ExpectScans starts the clock of a replica that scans, so that a first scan that never ends shows too.
func (m *Metrics) ExpectScans() {
	m.update(scanDuration, labelValues{}, func(*sample) { m.lastScan = time.Now() })
	m.watch(scanAge, func(report func(float64, ...string)) {
		m.mu.Lock()
		defer m.mu.Unlock()
		report(time.Since(m.lastScan).Seconds())
	})
}

// ScanCompleted notes the end of a complete scan.
func (m *Metrics) ScanCompleted(began, ended time.Time) {
	m.update(scanDuration, labelValues{}, func(s *sample) { s.value, m.lastScan = ended.Sub(began).Seconds(), ended })
	m.update(scanCompletion, labelValues{}, func(s *sample) { s.value = float64(ended.Unix()) })
}

// Notified counts the outcome of an attempt to notify a receiver.
func (m *Metrics) Notified(receiver, result string) {
	m.count(notifications, labelValues{receiver, result})
}

// WatchReceivers has each receiver's counts exist from the start, so that an alert sees its first failure.
func (m *Metrics) WatchReceivers(receivers func() []string) {
	m.watch(notifications, func(report func(float64, ...string)) {
		for _, receiver := range receivers() {
			for _, result := range []string{"delivered", "retried", "failed"} {
				report(0, receiver, result)
			}
		}
	})
}

// WatchQueue reports the depth of a named queue at each scrape. Controllers' work queues are reported without it.
func (m *Metrics) WatchQueue(queue string, depth func() int) {
	m.watch(queueDepth, func(report func(float64, ...string)) {
		report(float64(depth()), queue)
	})
	// An alert on an increase sees the first drop only if the series is there before it.
	m.watch(queueDrops, func(report func(float64, ...string)) { report(0, queue) })
}

// WatchUpdateRequests reports the number of UpdateRequests, which live in one namespace, at each scrape.
func (m *Metrics) WatchUpdateRequests(namespace string, count func() int) {
	m.watch(updateRequests, func(report func(float64, ...string)) { report(float64(count()), namespace) })
}

// WatchProblems reports the problems of policies' background work, at each scrape.
func (m *Metrics) WatchProblems(each func(visit func(kind, namespace, name, reason string, count int))) {
	m.watch(policyProblems, func(report func(float64, ...string)) {
		each(func(kind, namespace, name, reason string, count int) {
			report(float64(count), kind, namespace, name, reason)
		})
	})
}

// WatchTTLResources reports the resource types that are watched for the TTL label, at each scrape.
func (m *Metrics) WatchTTLResources(resources func() []schema.GroupVersionResource) {
	m.watch(ttlInfo, func(report func(float64, ...string)) {
		for _, resource := range resources() {
			report(1, resource.Group, resource.Version, resource.Resource)
		}
	})
}

func (m *Metrics) watch(family *Family, read func(report func(float64, ...string))) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.probes = append(m.probes, probe{family, read})
}

func (m *Metrics) count(family *Family, labels labelValues) {
	m.update(family, labels, func(s *sample) { s.value++ })
}

func (m *Metrics) update(family *Family, labels labelValues, change func(*sample)) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	change(m.sample(family, labels))
}

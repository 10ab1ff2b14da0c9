package metrics

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"
)

// maxResultSeries bounds the series of rule results. Beyond it, new namespaces are counted together.
const maxResultSeries = 100_000

// Policy holds the labels that all series of a policy share.
type Policy struct {
	// Group is the word in the names of the metrics of the policy's kind, such as validating, if they have one.
	Group string
	// Namespace is empty for a cluster-scoped policy.
	Name, Namespace      string
	Background, Enforces bool
}

func (p Policy) labels(more ...string) []string {
	namespace, scope, mode := p.Namespace, "namespaced", "audit"
	if namespace == "" {
		namespace, scope = clusterWide, "cluster"
	}
	if p.Enforces {
		mode = "enforce"
	}
	return append([]string{p.Name, namespace, scope, strconv.FormatBool(p.Background), mode}, more...)
}

// Rule holds the labels of a rule.
type Rule struct {
	Policy Policy
	// Type is validate, mutate, generate or imageVerify.
	Name, Type string
}

// labels returns the label values of a result. A family may use only the first of them.
func (r Rule) labels(o *Occasion, verdict string) []string {
	policy, operation, mode := r.Policy, operationLabel(o.Operation), "Audit"
	if _, own := groups[policy.Group]; !own || policy.Group == "" {
		return policy.labels(r.Name, r.Type, verdict, o.Cause, o.Kind, o.Namespace, operation, strconv.FormatBool(o.DryRun))
	}
	if policy.Enforces {
		mode = "Deny"
	}
	return []string{
		policy.Name, policy.Namespace, strconv.FormatBool(policy.Background),
		o.Kind, o.Namespace, operation, o.Cause, verdict, mode,
	}
}

// RuleSeries stands for the series of one rule, so that counting a result need not look at its labels.
type RuleSeries struct {
	rule     Rule
	families resultFamilies
	// keys has an entry for each verdict that the rule has given. The lock of the Metrics guards it.
	keys []*resultKey
}

func (r *RuleSeries) key(verdict string) *resultKey {
	for _, key := range r.keys {
		if key.verdict == verdict {
			return key
		}
	}
	r.keys = append(r.keys, &resultKey{r, verdict})
	return r.keys[len(r.keys)-1]
}

// Bind returns the series of a rule. They last until SetPolicies no longer lists the rule.
func (m *Metrics) Bind(rule Rule) *RuleSeries {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rules[rule] == nil {
		m.rules[rule] = &RuleSeries{rule: rule, families: cmp.Or(groups[rule.Policy.Group], groups[""])}
	}
	return m.rules[rule]
}

// The values of rule_execution_cause.
const (
	AdmissionRequest = "admission_request"
	BackgroundScan   = "background_scan"
)

// Occasion holds the labels that the results of one evaluation share.
type Occasion struct {
	// Cause is AdmissionRequest or BackgroundScan.
	Cause           string
	Kind, Namespace string
	// Operation is spelt as in the request, such as CREATE.
	Operation string
	DryRun    bool
}

// RuleResult is the outcome of running one rule.
type RuleResult struct {
	Series   *RuleSeries
	Verdict  string
	Duration time.Duration
}

type resultKey struct {
	series  *RuleSeries
	verdict string
}

// Evaluated counts and times the results of one evaluation.
func (m *Metrics) Evaluated(occasion Occasion, results []RuleResult) {
	if m == nil || len(results) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	samples := m.samplesOf(occasion)
	var family *Family
	var bounds []float64
	for _, result := range results {
		if next := result.Series.families.duration; next != family {
			family, bounds = next, m.config.bounds(next)
		}
		key := result.Series.key(result.Verdict)
		s := samples[key]
		if s == nil {
			s = &sample{}
			samples[key] = s
			m.resultSeries++
		}
		s.observe(result.Duration.Seconds(), bounds)
	}
}

func (m *Metrics) samplesOf(occasion Occasion) map[*resultKey]*sample {
	if samples := m.results[occasion]; samples != nil {
		return samples
	}
	if m.resultSeries >= maxResultSeries {
		occasion.Namespace = overflow
	}
	if m.results[occasion] == nil {
		key := Occasion{Cause: strings.Clone(occasion.Cause), Kind: strings.Clone(occasion.Kind),
			Namespace: strings.Clone(occasion.Namespace), Operation: strings.Clone(occasion.Operation),
			DryRun: occasion.DryRun}
		m.results[key] = map[*resultKey]*sample{}
	}
	return m.results[occasion]
}

// LoadedPolicy is a policy that the manager holds.
type LoadedPolicy struct {
	Policy
	UID        string
	Generation int64
	Ready      bool
	Rules      []Rule
}

// SetPolicies replaces the loaded policies. It counts the changes, and drops the series of rules that are gone.
func (m *Metrics) SetPolicies(policies []LoadedPolicy) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.policies
	m.policies = make(map[string]LoadedPolicy, len(policies))
	live := map[Rule]bool{}
	for _, policy := range policies {
		m.policies[policy.UID] = policy
		for _, rule := range policy.Rules {
			live[rule] = true
		}
		if old, existed := before[policy.UID]; !existed {
			m.countChange(policy.Policy, "created")
		} else if old.Generation != policy.Generation {
			m.countChange(policy.Policy, "updated")
		}
	}
	for uid, old := range before {
		if _, exists := m.policies[uid]; !exists {
			m.countChange(old.Policy, "deleted")
		}
	}
	m.keepRules(live)
}

func (m *Metrics) countChange(policy Policy, change string) {
	m.sample(policyChanges, labelValues(policy.labels(change))).value++
}

func (m *Metrics) keepRules(live map[Rule]bool) {
	bound := len(m.rules)
	maps.DeleteFunc(m.rules, func(rule Rule, _ *RuleSeries) bool { return !live[rule] })
	if len(m.rules) == bound {
		return
	}
	m.resultSeries = 0
	for occasion, samples := range m.results {
		maps.DeleteFunc(samples, func(key *resultKey, _ *sample) bool { return !live[key.series.rule] })
		if m.resultSeries += len(samples); len(samples) == 0 {
			delete(m.results, occasion)
		}
	}
}

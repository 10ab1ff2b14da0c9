package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
)

// maxFindings keeps the page small enough to open. Findings beyond it are still counted.
const maxFindings = 50_000

// Groupings are what results can be grouped by.
var Groupings = []string{"policy", "namespace", "severity"}

var severities = []string{"critical", "high", "medium", "low", "info", "(none)"}

// Overview is what the reports add up to.
type Overview struct {
	time     time.Time
	reports  int
	counts   map[facets]*wgpolicy.Summary
	findings []finding
}

// facets are what results can be grouped and filtered by.
type facets struct {
	Policy    string `json:"policy"`
	Namespace string `json:"namespace"`
	Severity  string `json:"severity"`
}

// finding is a result that asks for attention: a failure, a warning or an error.
type finding struct {
	facets
	Result   string `json:"result"`
	Rule     string `json:"rule"`
	Resource string `json:"resource"`
	Message  string `json:"message"`
}

func newOverview(now time.Time) *Overview {
	return &Overview{time: now, counts: map[facets]*wgpolicy.Summary{}, findings: []finding{}}
}

func (o *Overview) add(namespace string, report *wgpolicy.Report) {
	o.reports++
	for _, result := range report.Results {
		key := facets{result.Policy, cmp.Or(namespace, "(cluster)"), cmp.Or(result.Severity, "(none)")}
		if o.counts[key] == nil {
			o.counts[key] = &wgpolicy.Summary{}
		}
		o.counts[key].Count(result.Result, 1)
		if slices.Contains([]string{"fail", "warn", "error"}, result.Result) && len(o.findings) < maxFindings {
			resource := describe(report.Scope, result.Resources)
			o.findings = append(o.findings, finding{key, result.Result, result.Rule, resource, result.Message})
		}
	}
}

// describe names a result's resources. Other tools' reports list them in each result instead of having a scope.
func describe(scope *corev1.ObjectReference, resources []corev1.ObjectReference) string {
	if len(resources) == 0 && scope != nil {
		resources = []corev1.ObjectReference{*scope}
	}
	names := make([]string, len(resources))
	for i, resource := range resources {
		names[i] = resource.Kind + "/" + resource.Name
	}
	return strings.Join(names, ", ")
}

type group struct {
	Name string `json:"name"`
	wgpolicy.Summary
}

// groupBy puts severities in their own order, and otherwise the group with the most failures first.
func (o *Overview) groupBy(facet string) (groups []group, total wgpolicy.Summary) {
	sums := map[string]*wgpolicy.Summary{}
	for key, counts := range o.counts {
		name := map[string]string{"policy": key.Policy, "namespace": key.Namespace, "severity": key.Severity}[facet]
		if sums[name] == nil {
			sums[name] = &wgpolicy.Summary{}
		}
		sums[name].Add(*counts)
		total.Add(*counts)
	}
	groups = make([]group, 0, len(sums))
	for name, sum := range sums {
		groups = append(groups, group{name, *sum})
	}
	slices.SortFunc(groups, func(a, b group) int {
		if facet == "severity" {
			return cmp.Compare(slices.Index(severities, a.Name), slices.Index(severities, b.Name))
		}
		return cmp.Or(cmp.Compare(b.Fail, a.Fail), cmp.Compare(a.Name, b.Name))
	})
	return groups, total
}

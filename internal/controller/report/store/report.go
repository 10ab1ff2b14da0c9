package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
)

// TrimmedAnnotation tells how many results an oversized report leaves out.
const TrimmedAnnotation = "pedalion.io/results-left-out"

const (
	// maxReportSize stays well below the 1.5 MiB that etcd takes, since JSON's escapes make text longer.
	maxReportSize = 200 << 10
	// resultOverhead is the JSON around a result's text.
	resultOverhead = 170
)

func newList(namespaced bool) client.ObjectList {
	if namespaced {
		return &wgpolicy.PolicyReportList{}
	}
	return &wgpolicy.ClusterPolicyReportList{}
}

// newReport returns a resource's report, without results.
func newReport(resource Resource) client.Object {
	scope := resource.Reference()
	metadata := metav1.ObjectMeta{
		Name: string(resource.UID), Namespace: resource.Namespace,
		Labels: map[string]string{managedByLabel: managedBy},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: scope.APIVersion, Kind: scope.Kind, Name: scope.Name, UID: scope.UID},
		},
	}
	if resource.Namespace == "" {
		return &wgpolicy.ClusterPolicyReport{ObjectMeta: metadata, Report: wgpolicy.Report{Scope: &scope}}
	}
	return &wgpolicy.PolicyReport{ObjectMeta: metadata, Report: wgpolicy.Report{Scope: &scope}}
}

func emptyReport(resource Resource) client.Object {
	if resource.Namespace == "" {
		return &wgpolicy.ClusterPolicyReport{}
	}
	return &wgpolicy.PolicyReport{}
}

func contentOf(report metav1.Object) *wgpolicy.Report {
	switch report := report.(type) {
	case *wgpolicy.PolicyReport:
		return &report.Report
	case *wgpolicy.ClusterPolicyReport:
		return &report.Report
	}
	return &wgpolicy.Report{}
}

// resourceOf is false for a report that is not about one resource and named after it.
func resourceOf(report metav1.Object) (Resource, bool) {
	scope := contentOf(report).Scope
	if scope == nil || string(scope.UID) != report.GetName() {
		return Resource{}, false
	}
	kind := scope.GroupVersionKind()
	return Resource{Group{kind.GroupKind(), report.GetNamespace()}, kind.Version, scope.Name, scope.UID}, true
}

func outlineOf(report metav1.Object) *outline {
	resource, _ := resourceOf(report)
	return &outline{
		version: resource.Version, name: resource.Name,
		reportUID: report.GetUID(), reportVersion: report.GetResourceVersion(), lines: linesOf(contentOf(report).Results),
	}
}

// fill puts results in a report. It returns those that fit.
func fill(report client.Object, results []wgpolicy.Result) []wgpolicy.Result {
	content := contentOf(report)
	content.Results, content.Summary = trim(results), wgpolicy.Summary{}
	for _, result := range content.Results {
		content.Summary.Count(result.Result, 1)
	}
	if leftOut := len(results) - len(content.Results); leftOut > 0 {
		report.SetAnnotations(map[string]string{TrimmedAnnotation: strconv.Itoa(leftOut)})
	}
	return content.Results
}

// trim leaves out what does not fit, and passes before all else. The results stay sorted.
func trim(results []wgpolicy.Result) []wgpolicy.Result {
	importance := []string{wgpolicy.Fail, wgpolicy.Error, wgpolicy.Warn, wgpolicy.Skip, wgpolicy.Pass}
	results = slices.Clone(results)
	slices.SortFunc(results, func(a, b wgpolicy.Result) int {
		return cmp.Or(slices.Index(importance, a.Result)-slices.Index(importance, b.Result), compareResults(a, b))
	})
	room := maxReportSize
	results = slices.DeleteFunc(results, func(result wgpolicy.Result) bool {
		room -= size(&result)
		return room < 0
	})
	slices.SortFunc(results, compareResults)
	return results
}

func compareResults(a, b wgpolicy.Result) int {
	return cmp.Or(strings.Compare(a.Policy, b.Policy), strings.Compare(a.Rule, b.Rule))
}

func size(result *wgpolicy.Result) int {
	total := resultOverhead + len(result.Policy) + len(result.Rule) + len(result.Message) + len(result.Category)
	for name, value := range result.Properties {
		total += len(name) + len(value) + len(`"":"",`)
	}
	return total
}

package manifest

import (
	"slices"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// under puts a prefix before each of the fields.
func under(prefix string, fields ...string) []string {
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = prefix + "." + field
	}
	return paths
}

func inPodSpecs(fields ...string) []string {
	return slices.Concat(under("spec", fields...), under("spec.template.spec", fields...),
		under("spec.jobTemplate.spec.template.spec", fields...))
}

// The fields that the cluster fills in, and that may therefore always differ from the signed copy.
var (
	containerDefaults = []string{"imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"}
	policyDefaults    = append(under("spec", "failurePolicy", "background", "validationFailureAction"),
		"metadata.annotations.pod-policies.kyverno.io/autogen-controllers")

	ignoredAlways = slices.Concat(
		[]string{"status"},
		under("metadata", "namespace", "uid", "generation", "resourceVersion", "selfLink", "creationTimestamp",
			"managedFields", "finalizers", "labels.app.kubernetes.io/instance"),
		under("metadata.annotations", "namespace", "kubectl.kubernetes.io/last-applied-configuration",
			"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
			"control-plane.alpha.kubernetes.io/leader"),
		inPodSpecs("dnsPolicy", "restartPolicy", "schedulerName", "terminationGracePeriodSeconds"),
		inPodSpecs(under("containers.*", containerDefaults...)...),
		inPodSpecs(under("initContainers.*", containerDefaults...)...),
	)

	ignoredByKind = map[string][]string{
		"Pod": under("spec", "volumes.*.name", "volumes.*.projected", "volumes.*.configMap.defaultMode",
			"containers.*.volumeMounts", "tolerations", "enableServiceLinks", "preemptionPolicy", "priority",
			"serviceAccount"),
		"Deployment": slices.Concat(
			under("spec", "progressDeadlineSeconds", "revisionHistoryLimit", "strategy",
				"template.metadata.creationTimestamp"),
			under("spec.template.spec", "containers.*.ports.*.protocol", "containers.*.resources", "securityContext")),
		"Service": under("spec", "ports.*.nodePort", "clusterIP", "clusterIPs", "sessionAffinity", "type", "ipFamilies",
			"ipFamilyPolicy", "internalTrafficPolicy"),
		"ServiceAccount":           {"secrets.*.name", "imagePullSecrets.*.name"},
		"CustomResourceDefinition": under("spec", "conversion.strategy", "names.listKind"),
		"Route":                    {"spec.host"},
		"ClusterPolicy":            policyDefaults,
		"Policy":                   policyDefaults,
	}
)

// ignoredIn returns the patterns of the fields in which an object may differ from its signed copy.
func (c *Check) ignoredIn(object map[string]any) []string {
	ignored := slices.Concat(ignoredAlways, ignoredByKind[document.String(object, "kind")],
		under("metadata.annotations", c.domain+"/message", c.domain+"/signature*", c.domain+"/certificate*",
			c.domain+"/bundle*", c.domain+"/resourceBundleRef"))
	describes := func(pattern kyvernov1.ObjectPattern) bool { return fits(pattern, object) }
	for _, rule := range c.spec.IgnoreFields {
		if len(rule.Objects) == 0 || slices.ContainsFunc(rule.Objects, describes) {
			ignored = append(ignored, rule.Fields...)
		}
	}
	return ignored
}

func fits(pattern kyvernov1.ObjectPattern, object map[string]any) bool {
	matches := func(pattern, text string) bool { return pattern == "" || wildcard.Match(pattern, text) }
	kind := document.Kind(object)
	return matches(pattern.Group, kind.Group) && matches(pattern.Version, kind.Version) &&
		matches(pattern.Kind, kind.Kind) && matches(pattern.Namespace, document.Namespace(object)) &&
		matches(pattern.Name, document.Name(object))
}

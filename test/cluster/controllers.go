package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
)

// HasControllers reports whether kube-controller-manager is at hand; setup-envtest does not supply it. Without it
// nothing collects garbage, empties deleted namespaces or makes Pods for workloads.
func HasControllers() bool {
	_, err := os.Stat(Asset("kube-controller-manager"))
	return err == nil
}

func (c *Cluster) startControllers() error {
	if !HasControllers() {
		ctx, cancel := context.WithCancel(context.Background())
		c.stopControllers = cancel
		go wait.UntilWithContext(ctx, c.aggregateRoles, pollInterval)
		return nil
	}
	config, err := c.User("system:kube-controller-manager")
	if err != nil {
		return err
	}
	kubeconfig, err := c.WriteKubeconfig(config)
	if err != nil {
		return err
	}
	controllers, err := startProcess(filepath.Join(c.Dir, "controllers.log"), Asset("kube-controller-manager"),
		"--kubeconfig="+kubeconfig,
		"--service-account-private-key-file="+filepath.Join(c.Dir, "sa-signer.key"),
		"--use-service-account-credentials",
		"--flex-volume-plugin-dir="+filepath.Join(c.Dir, "plugins"),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
	if err != nil {
		return err
	}
	c.stopControllers = controllers.kill
	return nil
}

// aggregateRoles does the one job of kube-controller-manager that the shipped RBAC cannot do without.
// What fails is tried again in the next round.
func (c *Cluster) aggregateRoles(ctx context.Context) {
	var roles rbacv1.ClusterRoleList
	if c.Client.List(ctx, &roles) != nil {
		return
	}
	for _, role := range roles.Items {
		if role.AggregationRule == nil {
			continue
		}
		var rules []rbacv1.PolicyRule
		for _, selector := range role.AggregationRule.ClusterRoleSelectors {
			for _, part := range roles.Items {
				if labels.SelectorFromSet(selector.MatchLabels).Matches(labels.Set(part.Labels)) {
					rules = append(rules, part.Rules...)
				}
			}
		}
		if !equality.Semantic.DeepEqual(rules, role.Rules) {
			role.Rules = rules
			_ = c.Client.Update(ctx, &role)
		}
	}
}

func (c *Cluster) awaitAggregatedRoles(ctx context.Context) error {
	return await(ctx, "the aggregated ClusterRoles", func(ctx context.Context) error {
		var roles rbacv1.ClusterRoleList
		if err := c.Client.List(ctx, &roles); err != nil {
			return err
		}
		empty := func(role rbacv1.ClusterRole) bool { return role.AggregationRule != nil && len(role.Rules) == 0 }
		if i := slices.IndexFunc(roles.Items, empty); i >= 0 {
			return fmt.Errorf("%s has no rules\n%s", roles.Items[i].Name, tail(filepath.Join(c.Dir, "controllers.log")))
		}
		return nil
	})
}

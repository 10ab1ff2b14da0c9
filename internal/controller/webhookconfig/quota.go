package webhookconfig

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pedalion/pedalion/internal/policyset"
)

// All webhooks of a phase share one object, which etcd limits and the API server walks for each request.
// So the Policies that have webhooks of their own get a quota, for each namespace and in all.
var (
	namespaceQuota = usage{policies: 16, bytes: 32 << 10}
	tenantsQuota   = usage{policies: 256, bytes: 256 << 10}
)

var errOverQuota = errors.New("too many Policies have matchConditions")

// usage counts Policies, and the bytes of their webhooks' conditions and rules.
type usage struct{ policies, bytes int }

func (u usage) plus(bytes int) usage { return usage{u.policies + 1, u.bytes + bytes} }

func (u usage) check(quota usage, where string) error {
	if u.policies <= quota.policies && u.bytes <= quota.bytes {
		return nil
	}
	return fmt.Errorf("%w: the limit %s is %d, with %d KiB of conditions and rules; use preconditions instead",
		errOverQuota, where, quota.policies, quota.bytes>>10)
}

// applyQuotas leaves out the Policies that do not fit, and takes back those that now do.
// The oldest are served first, so that a new Policy displaces none.
func applyQuotas(policies []*Policy) {
	var claims []int
	for i, p := range policies {
		own := p.Program.Namespace != "" && policyset.RouteOf(p.Program).Policy != ""
		if own && p.needsWebhook() && (!p.refused || errors.Is(p.Err, errOverQuota)) {
			claims = append(claims, i)
		}
	}
	created := func(i int) time.Time { return policies[i].Program.Policy.GetCreationTimestamp().Time }
	slices.SortStableFunc(claims, func(a, b int) int { return created(a).Compare(created(b)) })
	var all usage
	byNamespace := map[string]usage{}
	for _, i := range claims {
		p, size := policies[i], policies[i].webhookSize()
		inNamespace, inAll := byNamespace[p.Program.Namespace].plus(size), all.plus(size)
		err := inNamespace.check(namespaceQuota, "in one namespace")
		if err == nil {
			err = inAll.check(tenantsQuota, "in all namespaces")
		}
		if err == nil {
			byNamespace[p.Program.Namespace], all = inNamespace, inAll
		}
		if over := err != nil; over != p.refused {
			policies[i] = p.failed(err, over)
		}
	}
}

// webhookSize is the bytes that the policy's author puts into the larger of its own webhooks.
func (p *Policy) webhookSize() int {
	largest := 0
	for _, phase := range []phase{mutating, validating} {
		h, size := &hook{owner: p.Program, intercepts: intercepts{}}, 0
		for _, rule := range p.Rules {
			h.carry(rule, phase)
		}
		for _, rule := range h.intercepts.rules() {
			size += rule.Size()
		}
		largest = max(largest, size)
	}
	for _, condition := range p.Program.Spec.MatchConditions() {
		largest += condition.Size()
	}
	return largest
}

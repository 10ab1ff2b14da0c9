package settings_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/settings"
)

func TestSettings(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Settings")
}

var _ = Describe("settings", func() {
	DescribeTable("the default filters",
		func(kind, subresource, namespace, name string, want bool) {
			gvk := schema.GroupVersionKind{Version: "v1", Kind: kind}
			Expect(settings.Defaults("policy").Filters.Cover(gvk, subresource, namespace, name)).To(Equal(want))
		},
		Entry("cover the manager's namespace", "Pod", "exec", "policy", "web", true),
		Entry("cover that Namespace itself", "Namespace", "", "", "policy", true),
		Entry("cover a Node's status", "Node", "status", "", "a", true),
		Entry("cover bindings", "Pod", "binding", "shop", "web", true),
		Entry("leave Pods", "Pod", "", "shop", "web", false),
		Entry("leave ephemeral containers", "Pod", "ephemeralcontainers", "shop", "web", false),
	)

	DescribeTable("excluded requesters",
		func(user match.User, want bool) {
			s, err := settings.Parse(map[string]string{
				"excludeGroups": "system:*, ops", "excludeUsernames": "!system:node:b", "excludeRoles": "shop:admin",
			})
			Expect(err).NotTo(HaveOccurred())
			Expect(s.Requesters.NeedRoles()).To(BeTrue())
			Expect(s.Requesters.Cover(&user)).To(Equal(want))
		},
		Entry("by group", match.User{Name: "system:node:a", Groups: []string{"system:nodes"}}, true),
		Entry("by role", match.User{Name: "deployer", Roles: []string{"shop:admin"}}, true),
		Entry("not if excepted under another key", match.User{Name: "system:node:b", Groups: []string{"system:nodes"}}, false),
		Entry("not anyone else", match.User{Name: "deployer", Groups: []string{"dev"}}, false),
	)

	It("names the keys that it cannot read, and reads the others", func() {
		s, err := settings.Parse(map[string]string{
			"webhooks": "{", "defaultRegistry": "not a host", "maxContextSize": "1Ki", "generateSuccessEvents": "true",
		})
		Expect(err).To(MatchError(And(ContainSubstring("webhooks: "), ContainSubstring("defaultRegistry: "))))
		Expect(s.Images.Registry).To(Equal("docker.io"))
		Expect(s.MaxContextSize).To(BeEquivalentTo(1024))
		Expect(s.GenerateSuccessEvents).To(BeTrue())
	})

	It("reads the selectors as a list of one too", func() {
		s, err := settings.Parse(map[string]string{"webhooks": `[{"objectSelector":{"matchLabels":{"a":"b"}}}]`})
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Selectors.ObjectSelector.MatchLabels).To(Equal(map[string]string{"a": "b"}))
	})
})

package suggest_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/suggest"
)

func TestSuggest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Suggest")
}

var _ = DescribeTable("Hint",
	func(word, want string) {
		Expect(suggest.Hint(word, []string{"kinds", "names", "namespaces", "Pod"})).To(Equal(want))
	},
	Entry("a missing letter", "kind", `; did you mean "kinds"?`),
	Entry("swapped letters", "nmaes", `; did you mean "names"?`),
	Entry("the wrong case", "pod", `; did you mean "Pod"?`),
	Entry("nothing close", "selector", ""),
)

package v1_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

func TestTypes(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Types")
}

var _ = DescribeTable("a match block is written back as it was read",
	func(text string, filters int, problem string) {
		var match kyvernov1.MatchResources
		Expect(json.Unmarshal([]byte(text), &match)).To(Succeed())
		Expect(json.Marshal(match.DeepCopy())).To(MatchJSON(text))
		Expect(match.Any).To(HaveLen(filters))
		if problem == "" {
			Expect(match.Malformed).To(BeNil())
		} else {
			Expect(match.Malformed.Problem).To(ContainSubstring(problem))
		}
	},
	Entry("one filter", `{"resources":{"kinds":["Pod"]}}`, 0, ""),
	Entry("a plain list", `[{"resources":{"kinds":["Pod"]}}]`, 1, ""),
	Entry("a misspelt field", `{"any":[{"resources":{"kind":["Pod"]}}]}`, 1, `unknown field "any[0].resources.kind"`),
	Entry("a wrong type", `{"resources":{"kinds":"Pod"}}`, 0, "resources.kinds"),
)

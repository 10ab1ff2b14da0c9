package cel_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Limits", func() {
	It("hold for the expressions of a rule together", func() {
		// A search is charged for the product of both lengths, so each of these costs 810,000 and takes no time.
		costly := `{expression: "variables.text.contains(variables.text)"}, `
		Expect(validate(`validate: {cel: {variables: [{name: text, expression: "'` + strings.Repeat("x", 9000) + `'"}],
  expressions: [` + strings.Repeat(costly, 13) + `]}}`).Message).To(ContainSubstring("running out of cost budget"))
	})

	It("end a loop with the request", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		validator, _ := compile(expression(`lists.range(1000).all(a, true)`))
		Expect(validator.Validate(ctx, input()).Message).To(ContainSubstring("interrupted"))
	})
})

package measure_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/measure"
)

func TestMeasure(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Measure")
}

var _ = DescribeTable("Reading text",
	func(text string, wantQuantity, wantDuration bool) {
		_, isQuantity := measure.Quantity(text)
		_, isDuration := measure.Duration(text)
		Expect([]bool{isQuantity, isDuration}).To(Equal([]bool{wantQuantity, wantDuration}))
	},
	Entry("a size", "1.5Ei", true, false),
	Entry("a duration", "-1h30m", false, true),
	Entry("millis or minutes", ".5m", true, true),
	Entry("zero", "0", true, true),
	Entry("a number", "12e3", true, false),
	Entry("a bare suffix", "Mi", false, false),
	Entry("nothing", "", false, false),
	Entry("an exponent that would take minutes to round", "1e-999999999", false, false),
)

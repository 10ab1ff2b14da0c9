package jmespath_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

func TestJMESPath(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "JMESPath")
}

func fromYAML(text string) any {
	GinkgoHelper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	value, err := document.Decode(encoded)
	Expect(err).NotTo(HaveOccurred())
	return value
}

// scope is a set of variables with a Runtime of the test's choosing.
type scope struct {
	jmespath.MapScope
	runtime jmespath.Runtime
}

func (s *scope) Runtime() *jmespath.Runtime { return &s.runtime }

func scopeOf(text string) *scope {
	GinkgoHelper()
	return &scope{MapScope: fromYAML(text).(map[string]any)}
}

package jmespath_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/test/fixture"
)

func TestJMESPath(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "JMESPath")
}

var fromYAML = fixture.Value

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

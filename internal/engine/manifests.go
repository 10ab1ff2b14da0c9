package engine

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

func (c *compiler) manifestValidator(_ *kyvernov1.Manifests, path *field.Path) validator {
	c.fault(field.Forbidden(path, "is not supported"))
	return nil
}

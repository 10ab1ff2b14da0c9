package podsecurity

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/imageref"
)

// Violations is what is wrong with one Pod or template.
type Violations struct {
	check *Check
	// template leads from the object to the Pod, as in "spec.template.".
	template string
	failures []failure
}

// failure is one failed check. Its exported fields are an item of the report property controlsJSON.
type failure struct {
	ID     string
	Name   string
	Images []string

	reason     string
	violations []violation
}

// Message is the message of the failed rule.
func (v *Violations) Message(rule string) string {
	var message strings.Builder
	fmt.Fprintf(&message, `Validation rule '%s' failed. It violates PodSecurity "%s:%s": `,
		rule, v.check.level, v.check.version)
	for _, f := range v.failures {
		fields := make([]string, len(f.violations))
		for i, found := range f.violations {
			fields[i] = found.describe(v.template)
		}
		fmt.Fprintf(&message, "(Forbidden reason: %s, field error list: [%s])", f.reason, strings.Join(fields, ", "))
	}
	return message.String()
}

// Properties returns the properties of the report result: the standard, and the checks that failed.
func (v *Violations) Properties() map[string]string {
	ids := make([]string, len(v.failures))
	for i, f := range v.failures {
		ids[i] = f.ID
	}
	details, _ := json.Marshal(v.failures) // Strings always marshal.
	return map[string]string{
		"standard": v.check.level, "version": v.check.version,
		"controls": strings.Join(ids, ","), "controlsJSON": string(details),
	}
}

// imagesOf returns the image of each container that violates a check, whether it is excused or not. Tools compare
// the property as text, so it has Kyverno's gaps: only the first group counts, and two controls name no image.
func (c check) imagesOf(violations []violation, defaults imageref.Defaults) []string {
	if c.control == "Host Ports" || c.control == "SELinux" {
		return nil
	}
	var images []string
	seen, group := map[string]bool{}, 0
	for _, v := range violations {
		if v.container == nil || seen[v.container.Name] || len(seen) > 0 && v.group != group {
			continue
		}
		seen[v.container.Name], group = true, v.group
		if image, err := imageref.Parse(v.container.Image, defaults); err == nil {
			images = append(images, image.String())
		}
	}
	return images
}

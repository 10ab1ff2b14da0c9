package engine

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// Messages reach reports, events, logs and notifications, so a Secret's data is taken out of them here, once.

const (
	redacted = "[redacted]"
	// Shorter values occur in any message by chance, and hiding them there would only give them away.
	minSecretLength = 4
)

// noteSecrets remembers the Secrets in an object, a list or an API server's List that a rule has read.
func (e *Evaluation) noteSecrets(value any) {
	items, _ := value.([]any)
	switch document.String(value, "kind") {
	case "Secret":
		e.secrets = append(e.secrets, document.Map(value))
	case "SecretList":
		for _, item := range document.List(value, "items") {
			e.secrets = append(e.secrets, document.Map(item))
		}
	default:
		if len(items) > 0 && document.String(items[0], "kind") == "Secret" {
			for _, item := range items {
				e.secrets = append(e.secrets, document.Map(item))
			}
		}
	}
}

func (e *Evaluation) redact(verdict *Verdict) {
	if len(e.secrets) == 0 && e.request.Kind != secretKind {
		return
	}
	// No variable goes into the message of a pass.
	if verdict.Status != Pass {
		verdict.Message = e.withoutSecrets(verdict.Message)
	}
	detail := verdict.Details()
	for _, texts := range []map[string]string{detail.Properties, detail.AuditAnnotations} {
		for key, text := range texts {
			texts[key] = e.withoutSecrets(text)
		}
	}
}

// Redact returns err without the data of the Secrets that the evaluation has seen.
// It is for errors that quote what a rule made, such as the API server's refusal of a generated object.
func (e *Evaluation) Redact(err error) error {
	if err == nil {
		return nil
	}
	if text := e.withoutSecrets(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

func (e *Evaluation) withoutSecrets(text string) string {
	secrets := e.secrets
	if e.request.Kind == secretKind {
		secrets = append(slices.Clip(secrets), e.object, e.request.Object, e.request.OldObject)
	}
	var quoted []string
	for _, secret := range secrets {
		for _, value := range secretValues(secret) {
			if len(value) >= minSecretLength && strings.Contains(text, value) && !e.public(value) {
				quoted = append(quoted, value)
			}
		}
	}
	// The longest go first, since one value may hold another.
	slices.SortFunc(quoted, func(a, b string) int { return len(b) - len(a) })
	for _, value := range quoted {
		text = strings.ReplaceAll(text, value, redacted)
	}
	return text
}

// public reports whether a value is part of the running rule's own text, which anyone may read.
func (e *Evaluation) public(value string) bool {
	if e.rule == nil {
		return false
	}
	text, _ := json.Marshal(e.rule.Spec)
	return bytes.Contains(text, []byte(value))
}

// secretValues lists a Secret's values in each form that a message may quote: encoded, decoded and inside JSON.
func secretValues(secret map[string]any) []string {
	values := []string{document.String(document.Annotations(secret), "kubectl.kubernetes.io/last-applied-configuration")}
	for _, value := range document.Map(secret, "stringData") {
		values = append(values, document.String(value))
	}
	for _, value := range document.Map(secret, "data") {
		encoded := document.String(value)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		values = append(values, encoded, strings.TrimSpace(string(decoded)))
	}
	for _, value := range values {
		if escaped := document.AppendString(nil, value); len(escaped) > len(value)+2 {
			values = append(values, string(escaped[1:len(escaped)-1]))
		}
	}
	return values
}

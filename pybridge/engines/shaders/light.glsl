#version 330
// The endoscope's light, shared by the shaders of tissue and of instruments.

uniform vec3 lamp;  // From the camera.
uniform vec3 forward;
uniform vec3 lamp_colour;
uniform vec4 beam;  // reach, falloff, focus, ambient
uniform vec3 surroundings;
uniform sampler2DShadow shadows;
uniform sampler2D grain;

in vec3 v_position;
in vec4 v_shadow;
out vec4 pixel;

// How much light arrives here, and from where.
float arriving(out vec3 direction) {
    vec3 offset = lamp - v_position;
    float nearness = inversesqrt(dot(offset, offset));
    direction = offset * nearness;
    float closer = beam.x * nearness;
    float fading = mix(1.0, closer, min(beam.y, 1.0)) * mix(1.0, closer, max(beam.y - 1.0, 0.0));
    return fading / (1.0 + beam.z * (1.0 + dot(direction, forward)));
}

float unshadowed() {
    return 0.25 + 0.75 * textureProj(shadows, v_shadow);
}

// A highlight that is 1 at its peak.
float lobe(float cosine, float width) {
    float spread = width / (width + max(1.0 - cosine * cosine, 0.0));
    return spread * spread;
}

// A sensor's response: a soft shoulder, then a gamma of 2.
vec3 exposed(vec3 radiance) {
    vec3 light = max(radiance * lamp_colour, 0.0);
    return sqrt(light * inversesqrt(1.0 + 0.8 * light * light));
}

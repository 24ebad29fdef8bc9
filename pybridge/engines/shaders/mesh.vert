#version 330
// Shared by every pass. Positions go out relative to the camera, in the world's axes.

uniform mat4 model;
uniform mat4 projection;
uniform mat4 light_projection;
uniform vec3 eye;
uniform vec4 palette[26];

in vec3 position;
in vec3 normal;
in vec2 uv;
in float finish;

out vec3 v_position;
out vec3 v_normal;
out vec3 v_local;
out vec2 v_uv;
out vec4 v_shadow;
flat out vec4 v_colour;   // rgb, metallic
flat out vec4 v_surface;  // roughness, grain, blood, pattern

void main() {
    vec4 world = model * vec4(position, 1.0);
    v_position = world.xyz - eye;
    v_normal = mat3(model) * normal;
    v_local = position;
    v_uv = uv;
    v_shadow = light_projection * vec4(world.xyz + 0.5 * v_normal, 1.0);
    v_shadow.xyz = 0.5 * (v_shadow.xyz + v_shadow.w);
    v_colour = palette[2 * int(finish)];
    v_surface = palette[2 * int(finish) + 1];
    gl_Position = projection * world;
}

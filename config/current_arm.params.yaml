# For servos whose effort interface takes current, such as Dynamixel's in current control mode.
# The names and figures are examples: replace them with your arm's. Tested in simulation only.
# Goes with current_arm.controllers.yaml. The model comes from robot_description.
/**:
  ros__parameters:
    joints:  # in the controller's order
      - joint1
      - joint2
      - joint3
      - joint4
    tip: end_effector_link
    rate: 100  # the controller manager's
    trigger: joint_states
    command:
      mode: gravity
      driver_adds_gravity: false
      max_effort: 2.0  # Nm, as the clamp comes before the scale
      kd: 0.01
      # The driver's unit per Nm: here amperes, for a servo that gives 2 Nm per ampere.
      # Drivers differ: some take milliamperes, raw register steps, or convert from Nm themselves.
      scale: 0.5
